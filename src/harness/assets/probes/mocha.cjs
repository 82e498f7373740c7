// Given to mocha by `--require`: lists its results beside the project's own reporter, and leaves out files.
const fs = require("fs");
const path = require("path");
const results = require("./results.cjs");

const folder = results.claim();
const home = /^.*[\\/]mocha(?=[\\/](bin|lib)[\\/])/.exec(fs.realpathSync(process.argv[1]));

const id = (test) => results.id(test.file || (test.parent || {}).file, test.titlePath ? test.titlePath() : [test.fullTitle()]);

function leaveOutFiles(mocha) {
  const stems = results.only.map(results.stem);
  const wanted = (file) => stems.includes(results.stem(file));
  if (!mocha.files.some(wanted)) return;
  // All files stay loaded, since any may hold hooks for the others. Only workers load their own.
  if (mocha.options.parallel) mocha.files = mocha.files.filter(wanted);
  mocha.suite.suites = mocha.suite.suites.filter((suite) => wanted(suite.file));
  mocha.suite.tests = mocha.suite.tests.filter((test) => wanted(test.file));
}

// Stopping at a known failure would hide new ones.
function goOn(suite) {
  suite.bail(false);
  suite.suites.forEach(goOn);
}

function watch(mocha, start) {
  leaveOutFiles(mocha);
  mocha.options.bail = false;
  goOn(mocha.suite);
  // No event names a test that `.only`, a filter or a failed hook keeps from running.
  const unrun = new Map();
  const count = (name, step) => unrun.set(name, (unrun.get(name) || 0) + step);
  mocha.suite.eachTest((test) => count(id(test), 1));
  const rows = [];
  const note = (status) => (test, error) => {
    rows.push([status, id(test), error && `${error.name}: ${error.message}`]);
    count(id(test), -1);
  };
  const runner = start();
  runner.on("pass", note(mocha.options.dryRun ? "skipped" : "passed"));
  runner.on("fail", note("failed")).on("pending", note("skipped"));
  runner.prependListener("end", () => {
    for (const [name, left] of unrun) for (let n = 0; n < left; n++) rows.push(["skipped", name]);
    results.write(folder, rows);
  });
  return runner;
}

if (folder && home) {
  const loaded = require(path.resolve(home[0]));
  const { prototype } = loaded.default || loaded;
  const { run } = prototype;
  prototype.run = function (...words) {
    prototype.run = run;
    return watch(this, () => run.apply(this, words));
  };
}
