import { DatabaseSync } from "node:sqlite";

// Only append: a database records how many of these it has had.
const MIGRATIONS = ["CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL)"];

export function open(path: string): DatabaseSync {
  const database = new DatabaseSync(path);
  database.exec("BEGIN IMMEDIATE");
  const applied = Number(database.prepare("PRAGMA user_version").get()?.user_version);
  for (const [index, migration] of MIGRATIONS.slice(applied).entries()) {
    database.exec(`${migration}; PRAGMA user_version = ${applied + index + 1}`);
  }
  database.exec("COMMIT");
  return database;
}

export function addNote(database: DatabaseSync, text: string): void {
  database.prepare("INSERT INTO notes (text) VALUES (?)").run(text);
}

export function notes(database: DatabaseSync): string[] {
  return database.prepare("SELECT text FROM notes ORDER BY id").all().map((row) => String(row.text));
}
