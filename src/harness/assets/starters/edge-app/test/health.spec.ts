import { SELF } from "cloudflare:test";
import { expect, test } from "vitest";

test("the worker reports that it is healthy", async () => {
  const response = await SELF.fetch("https://example.com/health");
  expect(await response.json()).toEqual({ status: "ok" });
});
