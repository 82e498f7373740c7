// Loaded into a gate's Node.js by NODE_OPTIONS: asks test runners for a report beside their own output,
// and has them leave out the tests that need not run.
const path = require("path");

const trial = process.env.HARNESS_TRIAL && require("./trial.cjs");
const folder = process.env.HARNESS_GATE_REPORTS;
const drop = (pattern, value) => {
  const at = process.argv.findIndex((word) => pattern.test(word));
  if (at > 0) process.argv.splice(at, value && value.test(process.argv[at + 1]) ? 2 : 1);
};
const add = (...words) => {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
};

// A script is called by its link in `.bin`, or by its own path, as pnpm, Yarn and Windows do.
const script = (folder && process.argv[1] ? process.argv[1] : "").split(path.sep).join("/");
if (/\/(\.?bin\/_?mocha(\.js)?)$/.test(script)) {
  add("--require", path.join(__dirname, "mocha.cjs"));
} else if (/\/(\.?bin\/ava|ava\/(entrypoints\/)?cli\.m?js)$/.test(script) && !/^(debug|reset-cache)$/.test(process.argv[2])) {
  delete process.env.HARNESS_GATE_REPORTS;
  drop(/^--fail-fast$/);
  drop(/^(--tap|-t)$/);
  add("--tap", "--no-fail-fast");
} else if (/\/(\.?bin\/playwright|(playwright|@playwright\/test)\/cli\.js)$/.test(script) && process.argv[2] === "test") {
  process.env.PW_TEST_REPORTER = process.env.PW_TEST_REPORTER || path.join(__dirname, "playwright.cjs");
  drop(/^-x$/);
  add("--max-failures=0");
  // Filters add up, so only a call that has none gets ours.
  const { only, stem } = require("./results.cjs");
  if (only.length && process.argv.slice(3).every((word) => /^--[\w-]+=/.test(word))) {
    process.argv.splice(3, 0, ...only.map((file) => stem(file).replace(/\W/g, ".")), "--pass-with-no-tests");
  }
}

const runner = /^(jest|vitest)(\.[cm]?js)?$/.exec(path.basename(process.argv[1] || ""));
if (folder && runner && !process.argv.some((word) => word.startsWith("--outputFile"))) {
  delete process.env.HARNESS_GATE_REPORTS; // a runner that these tests start is their own business
  const fs = require("fs");
  const isJest = runner[1] === "jest";
  const root = process.env.HARNESS_GATE_FOLDERS.split(path.delimiter)[0];
  // A gate may call a runner several times, and only a call that has reported before may leave tests out.
  const words = process.argv.slice(2);
  const call = require("crypto").createHash("sha256").update(`${path.relative(root, process.cwd())} ${words}`);
  const name = call.digest("hex").slice(0, 16);
  const report = path.join(folder, `${name}-${process.pid}.json`);
  const options = isJest
    ? ["--json", `--outputFile=${report}`]
    : ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`];
  if (trial) {
    const more = trial.prepare(root, isJest);
    if (more.length) drop(/^--retry(=\d+)?$/, /^\d+$/);
    options.push(...more);
  }
  // Stopping at a known failure would hide new ones.
  drop(/^--bail(=\d+)?$/, /^\d+$/);

  const only = (process.env.HARNESS_GATE_ONLY || "").split("\n").filter((file) => /\.[cm]?[jt]sx?$/.test(file));
  const planFile = path.join(folder, "plans", name);
  const filters = words.filter((word, at) => !word.startsWith("-") && !/^-[^=]*$/.test(words[at - 1] || ""));
  let narrowed = [];
  if (only.length && only.every((file) => /^\w[\w./-]*$/.test(file))) {
    // Only plain names, since jest reads each as a pattern.
    narrowed = only.map((file) => path.basename(file));
  } else if (fs.existsSync(planFile) && filters.every((word) => word === "run" && !isJest)) {
    const files = JSON.parse(fs.readFileSync(planFile, "utf8")).map((file) => path.join(root, file));
    fs.writeFileSync(path.join(folder, "selected"), "");
    if (isJest) {
      narrowed = ["--findRelatedTests", ...files];
    } else {
      drop(/^run$/);
      drop(/^--run$/);
      process.argv.splice(2, 0, "related", ...files);
      narrowed = ["--run"];
    }
  }
  if (narrowed.length || trial) {
    if (!process.argv.includes("--passWithNoTests")) options.unshift("--passWithNoTests"); // other packages
    // A part of the tests would miss any threshold.
    drop(/^--coverage(=true)?$/);
    options.unshift(isJest ? "--coverage=false" : "--coverage.enabled=false");
  }
  add(...options, ...narrowed);
}
