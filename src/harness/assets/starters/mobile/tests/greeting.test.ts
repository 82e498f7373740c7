import { expect, test } from "vitest";
import { greeting } from "../src/greeting";

test("the greeting names the app", () => {
  expect(greeting("Notes")).toBe("Welcome to Notes");
});
