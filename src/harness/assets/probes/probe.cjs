// Loaded into a gate's Node.js by NODE_OPTIONS: asks jest and vitest for a report beside their own output,
// and has them leave out the tests that need not run.
const path = require("path");

const trial = process.env.HARNESS_TRIAL && require("./trial.cjs");
const folder = process.env.HARNESS_GATE_REPORTS;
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
  const drop = (pattern, value) => {
    const at = process.argv.findIndex((word) => pattern.test(word));
    if (at > 0) process.argv.splice(at, value && value.test(process.argv[at + 1]) ? 2 : 1);
  };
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
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options, ...narrowed);
}
