import { expect, test } from "vitest";
import { addNote, notes, open } from "../src/store.ts";

test("a note that was added is listed", () => {
  const database = open(":memory:");
  addNote(database, "first");
  expect(notes(database)).toEqual(["first"]);
});
