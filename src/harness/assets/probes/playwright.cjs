// A reporter that Playwright runs beside the project's own, and that lists its results.
const results = require("./results.cjs");

function status(test) {
  if (test.outcome() === "unexpected") return "failed";
  // A test that is marked as failing shows nothing, and nor does one that never got its turn.
  return test.results.some((each) => each.status === "passed") ? "passed" : "skipped";
}

function row(test) {
  const [, project, , ...titles] = test.titlePath();
  let file = test.parent; // the test's own place may be a helper's
  while (file.parent.parent.parent) file = file.parent;
  const error = test.results.map((each) => each.error).find(Boolean);
  return [status(test), results.id(file.location.file, [project, ...titles]), error && error.message];
}

module.exports = class {
  constructor() {
    this.folder = results.claim();
    delete process.env.PW_TEST_REPORTER;
  }

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.suite = suite;
  }

  onEnd() {
    if (this.folder && this.suite) results.write(this.folder, this.suite.allTests().map(row));
  }
};
