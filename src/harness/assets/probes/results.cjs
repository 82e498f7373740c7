// What the probes of mocha and Playwright share: which files matter, and the list of results.
const fs = require("fs");
const path = require("path");

const root = (process.env.HARNESS_GATE_FOLDERS || "").split(path.delimiter)[0];
const plain = (text) => String(text || "").replace(/\s+/g, " ");

// Without its folder and suffix, a suite is also known after it was compiled.
exports.stem = (file) => path.basename(file || "").replace(/\.[cm]?[jt]sx?$/, "");

// Empty when all matter. Under nyc or c8 they do, as a part of the tests would miss any threshold.
exports.only =
  process.env.NYC_CONFIG || process.env.NODE_V8_COVERAGE
    ? []
    : (process.env.HARNESS_GATE_ONLY || "").split("\n").filter((file) => /\.[cm]?[jt]sx?$/.test(file));

// Gives the folder for reports, once: a runner that these tests start is their own business.
exports.claim = () => {
  const folder = process.env.HARNESS_GATE_REPORTS;
  delete process.env.HARNESS_GATE_REPORTS;
  return folder;
};

exports.id = (file, titles) =>
  plain([file && path.relative(root, file).split(path.sep).join("/"), ...titles].filter(Boolean).join("::"));

exports.write = (folder, rows) => {
  const lines = rows.map(([status, id, cause]) => `${status}\t${id}\t${plain(cause).slice(0, 1000)}\n`);
  fs.appendFileSync(path.join(folder, `node-${process.pid}.results`), lines.join(""));
};
