// Loaded into a gate's Node.js: notes which new statements each test runs, and has jest and vitest try
// their mutants by retrying a test, once for each. Their hooks then run as they always do.
const { appendFileSync, existsSync, fstatSync, openSync, readFileSync, readSync, writeFileSync } = require("fs");
const path = require("path");

const log = process.env.HARNESS_TRIAL;
const plan = JSON.parse(readFileSync(path.join(path.dirname(log), "plans", "trial"), "utf8"));
const note = (line) => appendFileSync(log, `${line}\n`);
const now = process.hrtime.bigint; // a test may fake the clock
const NULL_MUTANT = -1;
const seen = new Set();
let [active, test, steps, maxSteps] = [plan.active, "", 0, Infinity];

process.harnessAt = (number) => {
  if (!seen.has(number)) {
    seen.add(number);
    if (!active.length) note(`ran ${number} ${test}`);
  }
  if (++steps > maxSteps) throw new Error("The mutant never ends.");
  return active.includes(number);
};

// What all the workers have found so far.
const shared = { killed: new Set(), spent: 0, read: 0, file: null };
function catchUp() {
  shared.file = shared.file || openSync(log, "r");
  const news = Buffer.alloc(fstatSync(shared.file).size - shared.read);
  shared.read += readSync(shared.file, news, 0, news.length, shared.read);
  for (const [, event, number] of news.toString().matchAll(/^(killed|spent) (\S+)/gm)) {
    if (event === "killed") shared.killed.add(Number(number));
    else shared.spent += Number(number);
  }
}

// Takes the result of one attempt at a test, and chooses what the next one tries.
function conclude(attempts, failed) {
  const { mutant, name, kills } = attempts;
  if (mutant === undefined) {
    if (failed) note("broken");
    attempts.queue = failed || attempts.explored ? [] : plan.mutants.filter((each) => seen.has(each));
    attempts.maxSteps = 100000 + 50 * steps;
  } else {
    note(`spent ${Number(now() - attempts.began) / 1e9}`);
    if (mutant === NULL_MUTANT) kills.splice(0).forEach((each) => failed || note(`killed ${each} ${name}`));
    else if (failed) kills.push(mutant);
    else note(`missed ${mutant} ${name}`);
  }
  if (attempts.queue.length) catchUp();
  attempts.queue = attempts.queue.filter((each) => !shared.killed.has(each) && shared.spent < plan.seconds);
  attempts.mutant = attempts.queue.length ? attempts.queue.shift() : kills.length ? NULL_MUTANT : null;
  attempts.open = false;
}

process.harnessRepeat = (realm, file, beforeEach, afterEach) => {
  const jestState = Object.getOwnPropertySymbols(realm).find((each) => each.description === "JEST_STATE_SYMBOL");
  if (!beforeEach || (beforeEach === realm.beforeEach && !jestState && !realm.__vitest_worker__)) return;
  realm[Symbol.for("RETRY_TIMES")] = plan.mutants.length + 1;
  note("repeats\nisolated");
  const byTest = new WeakMap();
  const current = (context) => (jestState ? realm[jestState].currentlyRunningTest : context.task);
  // The hooks declare no parameter: jest would pass a callback, and vitest would look for fixtures.
  beforeEach(function () {
    const task = current(arguments[0]);
    if (!task || task.concurrent || task.fails || task.failing) return;
    const name = `${file}::${task.name}`.replace(/\s+/g, " ");
    if (!byTest.has(task)) byTest.set(task, { name, kills: [], explored: plan.explored.includes(file) });
    const attempts = byTest.get(task);
    if (attempts.open) conclude(attempts, true); // another hook failed, so that ours did not run
    const isMutant = typeof attempts.mutant === "number";
    [active, test, steps] = [isMutant ? [attempts.mutant] : [], attempts.name, 0];
    maxSteps = isMutant ? attempts.maxSteps : Infinity;
    Object.assign(attempts, { open: attempts.mutant !== null, began: now() });
    seen.clear();
  });
  afterEach(function () {
    const task = current(arguments[0]);
    const attempts = task && byTest.get(task);
    if (!attempts) return;
    if (attempts.open) conclude(attempts, jestState ? task.errors.length > 0 : task.result.state === "fail");
    [active, test, maxSteps] = [[], "", Infinity];
    seen.clear();
    if (attempts.mutant !== null) throw new Error("Once more, with a mutant.");
  });
};

// Has each suite under the current folder call the above. Gives the runner's further options.
exports.prepare = (root, isJest) => {
  const hooks = isJest ? "globalThis.beforeEach, globalThis.afterEach" : "__before, __after";
  const imports = isJest ? "" : 'import { beforeEach as __before, afterEach as __after } from "vitest";';
  for (const suite of plan.suites) {
    const file = path.join(root, suite);
    if (!file.startsWith(process.cwd() + path.sep) || !existsSync(file)) continue;
    const text = readFileSync(file, "utf8");
    const call = `globalThis.process.harnessRepeat(globalThis, ${JSON.stringify(suite)}, ${hooks});`;
    // The first comment of a suite may hold its settings.
    const [opening] = /^\uFEFF?(#!.*\n)?(\s*\/\*[^]*?\*\/)?(\s*(["'])use strict\4;?)?/.exec(text);
    if (text.includes("harnessRepeat")) continue;
    writeFileSync(file, `${opening}\n// @ts-ignore\n${imports}${call}\n${text.slice(opening.length)}`);
  }
  if (!plan.suites.length || isJest) return [];
  return [`--retry=${plan.mutants.length + 1}`];
};
