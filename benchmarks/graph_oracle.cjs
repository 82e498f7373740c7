// What the TypeScript compiler says that each call reaches: graph_oracle.cjs OUTPUT TYPESCRIPT_FOLDER
const fs = require("node:fs");
const path = require("node:path");
const ts = require(process.argv[3]);

const files = ts.sys.readDirectory(process.cwd(), [".ts", ".tsx"]);
const program = ts.createProgram(files, {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  jsx: ts.JsxEmit.Preserve,
  strict: true,
});
const checker = program.getTypeChecker();

function place(node, offset) {
  const file = node.getSourceFile();
  return [path.relative(process.cwd(), file.fileName), file.getLineAndCharacterOfPosition(offset).line + 1];
}

function declared(declaration) {
  const name = ts.getNameOfDeclaration(declaration) ?? declaration;
  return place(name, name.getStart());
}

function site(call) {
  const called = call.expression ?? call.tag ?? call.tagName;
  const name = ts.isPropertyAccessExpression(called) ? called.name : called;
  let symbol = checker.getSymbolAtLocation(name);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const values = (symbol?.declarations ?? []).filter(
    (each) => !ts.isInterfaceDeclaration(each) && !ts.isTypeAliasDeclaration(each) && !ts.isParameter(each),
  );
  const signature = checker.getResolvedSignature(call)?.declaration;
  const body = signature?.body || (signature && ts.isConstructorDeclaration(signature)) ? [signature] : [];
  const [file, line] = place(called, called.end);
  const found = [...values, ...body].map(declared);
  return { path: file, line, name: name.text ?? "", static: found, traced: [] };
}

const sites = [];
function visit(node) {
  const tag = ts.isJsxOpeningLikeElement(node) && /^[A-Z]/.test(node.tagName.getText());
  if (ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isTaggedTemplateExpression(node) || tag) {
    sites.push(site(node));
  }
  ts.forEachChild(node, visit);
}
files.forEach((file) => visit(program.getSourceFile(file)));
fs.writeFileSync(process.argv[2], JSON.stringify({ sites, ran: [] }));
