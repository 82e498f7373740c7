import { expect, test } from "vitest";
import { app } from "../src/app.ts";

test("the service reports that it is healthy", async () => {
  const response = await app.request("/health");
  expect(await response.json()).toEqual({ status: "ok" });
});
