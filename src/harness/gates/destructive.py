"""Statements that destroy data, new in this change. They raise its level and block nothing."""

import re
from collections import Counter
from pathlib import PurePosixPath

from harness.gates import contents
from harness.gates.trial import Outcome, Trial

_CUES = (
    "drop",
    "truncate",
    "delete",
    "remove",
    "destroy",
    "flush",
    "reset",
    "force",
    "data-loss",
    "migrate:",
)
_NAME = r"""(?:[\w.$%?:#@]|\{[^{}\n]*\}|\\?"[\w.]+\\?"|`\w+`|\[\w+\]|["']\s*\+\s*[\w.]+)+"""
_END = r"""\s*(?:[;,"'`)]|$|(?:CASCADE|RESTRICT|RESTART|PURGE|RETURNING)\b)"""
# The string may end and go on: `"DELETE FROM users " + "WHERE id = ?"`.
_NO_CONDITION = r"""(?![\s"'`+\\.,]*(?:[fr]["'])?\s*(?:WHERE|USING|LIMIT|JOIN|INNER|LEFT)\b|\s["']\s*\+)"""
_SQL = rf"""(?imx)\b(?:
    DROP\s+(?:TABLE|DATABASE|SCHEMA|KEYSPACE|COLUMN|PARTITION)\s+(?:IF\s+EXISTS\s+)?{_NAME}(?={_END})
  | ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+|ONLY\s+)*{_NAME}\s+DROP\s+
    (?!CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|CHECK|DEFAULT){_NAME}
  | TRUNCATE\s+(?:TABLE\s+)?(?:ONLY\s+)?{_NAME}(?={_END})
  | DELETE\s+FROM\s+(?:ONLY\s+)?(?>{_NAME})(?:[ ]+(?:AS[ ]+)?\w+(?=;))?
    (?:\s+WHERE\s+(?:1\s*=\s*1|TRUE|1)(?={_END})(?!\s*AND\b)|(?={_END}){_NO_CONDITION})
)"""
_CALLS = r"""(?mx)
    (?<!def[ ])\b(?:drop_(?:table|column|all|tables|collection|database|join_table)
    |remove_(?:columns?|reference))
    (?:\(|[ ]+[:"'])
  | (?:\.|::|->)[dD]rop(?:Table|Columns?|Database|Schema|Collection|AllTables|IfExists)(?:IfExists)?\(
  | \bSchema::drop\( | \bmigrations\.(?:DeleteModel|RemoveField)\( | \.EnsureDeleted(?:Async)?\(
  | \bdrop(?:_if_exists)?[ (]table\(
  | <drop(?:Table|Column)\b | ^[ \t]*-[ ]drop(?:Table|Column):
  | \.objects(?:\.all\(\))?\.delete\(\) | \.query(?:\([\w.]+\))?\.delete\( | \bexecute\(\s*delete\(\w+\)\s*\)
  | \b[A-Z]\w*(?:\.all|\.unscoped)?\.(?:delete|destroy)_all\b(?!\(\w)
  | \.(?:deleteMany|delete_many)\(\s*(?:\{\s*\}\s*)?\) | \bdb\.[\w.()"']{1,80}\.drop\(\)
  | \b(?:knex|table)\(["']\w+["']\)(?:\.|->)(?:del|delete|truncate)\(\)
  | \b[A-Z]\w*::truncate\(\)
  | \.destroy\(\s*\{\s*(?:truncate:\s*true|where:\s*\{\s*\}) | \.sync\(\s*\{\s*force:\s*true
  | [rR]epository\.deleteAll(?:InBatch)?\(\) | \.flush(?:all|db|All|Db|DB)\(
  | \bredis-cli\b.{0,80}(?i:flush(?:all|db))
  | \bprisma[ ]migrate[ ]reset\b | --accept-data-loss\b | \b(?:rails|rake)[ ]db:(?:drop|reset)\b
  | \bartisan[ ]migrate:(?:fresh|reset|refresh)\b | \bmanage\.py[ ]flush\b | (?<![\w.])dropdb[ ]
"""
_STRING = r""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`[^`]*`"""
_TRIPLE = r"""(?:"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3})"""
_HASH, _BLOCK = r"(?<!\S)#.*", r"/\*[\s\S]*?(?:\*/|\Z)"
_COMMENTS = {
    ".sql .psql .ddl .cql": rf"--.*|{_BLOCK}|{_HASH}",
    ".py": rf"#.*|(?:\A|(?<=:\n)|(?<=\n\n))[ \t]*r?{_TRIPLE}",
    ".rb .rake .sh .bash .yml .yaml .toml .ex .exs .pl .r .ps1 .tf .mk": _HASH,
    ".xml .html": r"<!--[\s\S]*?(?:-->|\Z)",
    ".php": rf"//.*|{_BLOCK}|{_HASH}",
    ".rs": rf"//.*|{_BLOCK}|^#\[cfg\(test\)\]\s*mod \w+ \{{[\s\S]*?^\}}",
}


def inspect(trial: Trial) -> Outcome:
    edits = [
        edit for edit in contents.edits(trial.repo, trial.change) if not contents.is_illustration(edit.path)
    ]
    renamed = {edit.old for edit in edits if not edit.new}
    outcome = Outcome()
    for edit in edits:
        now = Counter[str]() if edit.new in renamed else statements(edit.path, edit.new)
        # Comparing both sides also sees a WHERE line that was taken away.
        if now and (added := now - statements(edit.path, edit.old)):
            outcome.risks.setdefault("data", []).append(edit.path)
            outcome.notices.append(f"{edit.path} can destroy data: {'; '.join(list(added)[:3])}")
    return outcome


def statements(path: str, text: str) -> Counter[str]:
    lowered = text.lower()
    if not any(cue in lowered for cue in _CUES):
        return Counter()
    suffix = PurePosixPath(path).suffix.lower()
    code = _without_comments(suffix, text)
    found = [match[0] for match in re.finditer(_CALLS, code)]
    if re.search(r"(?:drop|truncate)\s|delete\s+from", lowered):
        in_sql_file = suffix in (".sql", ".psql", ".ddl", ".cql")
        found += [match[0] for match in re.finditer(_SQL, code) if in_sql_file or _is_query(match)]
    return Counter(" ".join(statement.split()).rstrip("( ") for statement in found)


def _without_comments(suffix: str, text: str) -> str:
    default = rf"//.*|{_BLOCK}" if suffix else _HASH
    comment = next((form for suffixes, form in _COMMENTS.items() if suffix in suffixes.split()), default)
    kept = re.sub(
        rf"(?m)(?:{comment})|(?P<text>{_TRIPLE}|{_STRING})", lambda found: found["text"] or " ", text
    )
    return re.sub(r"(?m)^[ \t]*-- .*", "", kept)  # SQL's own comments, inside a string


def _is_query(match: re.Match[str]) -> bool:
    """Tells SQL in a program from "Delete from favourites", or the CSS class `truncate`."""
    before = match.string[max(match.start() - 60, 0) : match.start()]
    if re.search(r"""(?i)(?:(?:exec|query|sql|raw|statement)\w*\s*[(=`]|\s-[ce]\s)[\s"'`f]*$""", before):
        return True
    first = match[0].split()[0]
    opens = re.search(r"""(?:^|["'`;\n])\s*$""", before)
    return bool(opens) and (first.isupper() or bool(re.match(r"(?:drop|alter|truncate)\s+table", match[0])))
