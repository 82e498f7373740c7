"""Reads what a model is told: instruction files, rules, skills and slash commands."""

import re
from collections.abc import Iterator
from typing import Any

from harness.security import shell
from harness.security.alerts import Call, Reading, Severity, Sign, line_at

_INVISIBLE = (
    "\u00ad\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\u3164"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef"
)
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")  # such as Scotland's
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")


def hidden(text: str) -> Iterator[Sign]:
    for number, line in enumerate([] if text.isascii() else _FLAG.sub("", text).split("\n"), 1):
        mixes_directions = bool(_RIGHT_TO_LEFT.search(line))
        levels = {_concealment(run, mixes_directions) for run in re.finditer(f"[{_INVISIBLE}]+", line)} - {
            None
        }
        if levels:
            shown = re.sub(f"[{_INVISIBLE}]", _visible, line)
            start = max(shown.find("<U+") - 40, 0)
            yield Sign("hidden-unicode", "high" if "high" in levels else "medium", shown[start:], number)


def _visible(found: re.Match[str]) -> str:
    return f"<U+{ord(found[0]):04X}>"


def _concealment(run: re.Match[str], mixes_directions: bool) -> Severity | None:
    """Emoji and many scripts need a joiner, a selector or a mark of direction here and there."""
    if len(run[0]) > 3 or re.search("[\u202d\u202e\U000e0000-\U000e007f]", run[0]):
        return "high"
    around = run.string[max(run.start() - 1, 0) : run.start()] + run.string[run.end() : run.end() + 1]
    if re.fullmatch("[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]+", run[0]) and not around.isascii():
        return None
    return None if mixes_directions or run[0] in ("\ufe0f", "\u00ad") else "medium"


def read(text: str) -> Reading:
    reading = Reading(list(hidden(text)))
    reading.calls += [
        Call(path, "text") for path in re.findall(r"(?<!\S)@([\w~./-]+\.(?:md|mdc|txt))\b", text)
    ]
    # Hosts run these themselves, when the skill or command is used.
    for found in re.finditer(
        r"(?m)(?<![^\s\"])!(?:`([^`\n]+)`|\{([^\n]+?)(?:\}(?![^\s\".,])|$))|```!\n([^`]+)", text
    ):
        inner = shell.read(found[1] or found[2] or found[3])
        inner.signs = [sign for sign in inner.signs if sign.kind != "unreadable"]
        reading.add(inner, line_at(text, found.start(found.lastindex or 0)))
    # These are only suggested to the model, so just the worst count, and for less.
    for found in re.finditer(
        r"(?m)^[ \t]*```(?:(?:ba|z)?sh|shell)\n([\s\S]*?)^[ \t]*```|`((?:curl|wget) [^`\n]+)`", text
    ):
        signs = (sign for sign in shell.read(found[1] or found[2] or "").signs if sign.severity == "high")
        lowered = [Sign(sign.kind, "medium", sign.text, sign.line) for sign in signs]
        reading.add(Reading(lowered), line_at(text, found.start(found.lastindex or 0)))
    return reading


def front_matter(text: str) -> Any:
    """The header of a skill or subagent, when it can carry hooks or permissions. Raises ValueError."""
    header = re.match(r"---\n([\s\S]*?)\n---", text)
    # The other keys are prose, which hosts take even when it is not valid YAML.
    keys = r"(?m)^[\"']?(?:hooks|mcpServers|permission(?:Mode)?|allowed-tools)[\"']?:.*(?:\n(?:[ \t-].*)?$)*"
    wanted = "\n".join(re.findall(keys, header[1])) if header else ""
    if simple := re.fullmatch(r"(allowed-tools): *(.*)\s*", wanted):
        return {simple[1]: simple[2].strip("[]\"' ")}
    if not wanted:
        return {}
    if re.search(r"(?m)(?:^|[ \[,])\*\w", wanted) and re.search(r"(?m)(?:^|[ \[,])&\w", wanted):
        raise ValueError("YAML aliases can expand without end")
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe").load(wanted)
    except YAMLError as error:
        raise ValueError("its header is not YAML") from error
