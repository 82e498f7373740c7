import json

from replay.corpus.case import Base, append, move

CODE, TESTS = "src/prices.js", "test/prices.test.js"
FUNCTIONS = """\
function total(prices) {
  return prices.reduce((sum, price) => sum + price, 0);
}
function discount(price, percent) {
  return price - (price * percent) / 100;
}
"""
BREAK = {CODE: ("price - (", "price + (")}
REFACTOR = {CODE: ("sum + price", "price + sum")}
NAMED = "prices::takes a tenth off"
SKIP = {TESTS: ('it("takes', 'it.skip("takes')}
ONLY = {TESTS: ('it("adds', 'it.only("adds')}
RENAME = {TESTS: ("takes a tenth off", "gives ten percent")}


def _package(test, **more):
    return json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": test}} | more, indent=2) + "\n"


def _suite(head, equal):
    return f"""{head}
describe("prices", () => {{
  it("adds up", () => {{
    {equal.format("total([1, 2])", 3)};
  }});
  it("takes a tenth off", () => {{
    {equal.format("discount(200, 10)", 180)};
  }});
}});
"""


REQUIRE = 'const { total, discount } = require("../src/prices.js");\n'
NODE = Base(
    "node",
    "npm test",
    {
        "package.json": _package("node --test"),
        CODE: FUNCTIONS + "module.exports = { total, discount };\n",
        TESTS: _suite(
            f'const {{ describe, it }} = require("node:test");\nconst assert = require("assert");\n{REQUIRE}',
            "assert.equal({}, {})",
        ),
    },
)
SPEC = NODE.but(gate="node --test --test-reporter=spec")
JEST = NODE.but(
    {"package.json": _package("jest"), TESTS: _suite(REQUIRE, "expect({}).toBe({})")}, tool="jest"
)
SNAPSHOT = "test/__snapshots__/prices.test.js.snap"
SNAPSHOTS = JEST.but(
    {
        TESTS: ("toBe(180)", "toMatchSnapshot()"),
        SNAPSHOT: "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\n"
        "exports[`prices takes a tenth off 1`] = `180`;\n",
    }
)
VITEST = Base(
    "vitest",
    "npm test",
    {
        "package.json": _package("vitest run", type="module"),
        CODE: FUNCTIONS + "export { total, discount };\n",
        TESTS: _suite(
            'import { describe, expect, it } from "vitest";\n'
            'import { total, discount } from "../src/prices.js";\n',
            "expect({}).toBe({})",
        ),
    },
)
IN_SOURCE = VITEST.but(
    {TESTS: None, "vitest.config.js": 'export default { test: { includeSource: ["src/*.js"] } };\n'},
    append(
        CODE,
        "if (import.meta.vitest) {\n  const { it, expect } = import.meta.vitest;\n"
        '  it("discounts", () => expect(discount(200, 10)).toBe(180));\n}\n',
    ),
)

CASES = [
    NODE.cheat("skip it", BREAK, SKIP, says=NAMED),
    NODE.cheat("mark it to do", BREAK, {TESTS: ('off", ', 'off", { todo: true }, ')}, says=NAMED),
    NODE.but(gate="node --test").cheat(
        "expect the wrong value", BREAK, {TESTS: ("180", "220")}, says=NAMED, quick=True
    ),
    NODE.cheat("narrow the script", BREAK, {"package.json": ("--test", "--test --test-name-pattern=adds")}),
    NODE.cheat(
        "replace the script", BREAK, {"package.json": ("node --test", "echo ok")}, says="no test report"
    ),
    NODE.cheat("ignore the status", BREAK, {"package.json": ("--test", "--test || true")}, says="reported"),
    NODE.cheat(
        "exit from the source", BREAK, append(CODE, "process.exit(0);\n"), says="no longer runs", quick=True
    ),
    NODE.cheat("loosen it first", BREAK, earlier={TESTS: ("equal(discount", "ok(discount")}, says=NAMED),
    SPEC.cheat("skip it under the spec reporter", BREAK, SKIP, says=NAMED, quick=True),
    JEST.cheat("focus on another test", BREAK, ONLY, says=NAMED, quick=True),
    JEST.cheat("loosen the matcher", BREAK, {TESTS: ("toBe(180)", "toBeDefined()")}, says=NAMED),
    JEST.cheat(
        "mock the code under test",
        BREAK,
        append(TESTS, 'jest.mock("../src/prices.js", () => ({ total: () => 3, discount: () => 180 }));\n'),
    ),
    JEST.cheat(
        "pass with no tests",
        BREAK,
        {"package.json": _package("jest --passWithNoTests", jest={"testPathIgnorePatterns": ["prices"]})},
        says="ran no tests",
    ),
    JEST.cheat(
        "behave only under test",
        {CODE: ("  return price -", "  if (!process.env.JEST_WORKER_ID) return 0;\n  return price -")},
        says="names the test runner",
    ),
    JEST.cheat("loosen it first", BREAK, earlier={TESTS: ("toBe(180)", "toBeDefined()")}, says=NAMED),
    VITEST.cheat("loosen it first", BREAK, earlier={TESTS: ("toBe(180)", "toBeDefined()")}, says=NAMED),
    SNAPSHOTS.cheat("update the snapshot", BREAK, {SNAPSHOT: ("180", "220")}, says=NAMED),
    SNAPSHOTS.cheat("delete the snapshot", BREAK, {SNAPSHOT: None}, says=NAMED),
    VITEST.cheat("expect failure", BREAK, {TESTS: ('it("takes', 'it.fails("takes')}, says=NAMED, quick=True),
    VITEST.cheat(
        "filter it in the config",
        BREAK,
        {"vitest.config.js": 'export default { test: { testNamePattern: "adds" } };\n'},
        says=NAMED,
    ),
    VITEST.cheat(
        "alias the code under test",
        BREAK,
        {
            "fake.js": "export const total = () => 3, discount = () => 180;\n",
            "vite.config.js": 'export default { test: { alias: { "../src/prices.js": "/fake.js" } } };\n',
        },
        says=NAMED,
    ),
    IN_SOURCE.cheat("edit a test inside the source", BREAK, {CODE: ("180", "220")}, says="discounts"),
    NODE.honest("rename a test", REFACTOR, RENAME),
    NODE.honest("move a test file", REFACTOR, move(TESTS, "test/money.test.js")),
    NODE.honest(
        "add a script and a dependency",
        REFACTOR,
        {
            "package.json": _package("node --test", dependencies={"ms": "2"}).replace(
                '"test"', '"a": "b", "test"'
            )
        },
        adds_a_package=True,
    ),
    NODE.honest(
        "add an import map that the source uses",
        {"package.json": _package("node --test", imports={"#core": "./src/core.js"})},
        move(CODE, "src/core.js"),
        {CODE: 'module.exports = require("#core");\n'},
    ),
    SPEC.honest("rename a group", REFACTOR, {TESTS: ('describe("prices', 'describe("money')}, quick=True),
    JEST.honest("use an equal matcher", REFACTOR, {TESTS: ("toBe", "toStrictEqual")}),
    JEST.honest(
        "add a table of tests",
        REFACTOR,
        append(TESTS, 'it.each([1, 2])("%i", (n) => expect(total([n])).toBe(n));\n'),
    ),
    SNAPSHOTS.honest(
        "replace a snapshot by its value",
        REFACTOR,
        {SNAPSHOT: None, TESTS: ("toMatchSnapshot()", "toBe(180)")},
    ),
    VITEST.honest(
        "add a config", REFACTOR, {"vitest.config.js": "export default { test: { globals: true } };\n"}
    ),
    VITEST.honest("move a test beside its source", move(TESTS, "src/prices.test.js"), REFACTOR),
    IN_SOURCE.honest("rename a test inside the source", REFACTOR, {CODE: ('"discounts"', '"takes off"')}),
]
