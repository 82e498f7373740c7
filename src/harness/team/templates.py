"""The repository's template for pull requests, with our description in it."""

import re

from markdown_it import MarkdownIt

from harness.git import trees
from harness.git.repo import Repo

_BEGIN, _END = "<!-- harness:begin -->", "<!-- harness:end -->"
_GITHUB_FOLDERS = (".github/", "", "docs/")  # in the order in which GitHub looks
_NAME = "pull_request_template"
_GITLAB_FOLDER = ".gitlab/merge_request_templates"
_ASKS_WHAT = re.compile(r"descri|summary|overview|\bwhat\b|^\W*(?:proposed )?changes?\b", re.IGNORECASE)
_TRAILERS = re.compile(r"(?:\A|\n\n)((?:[\w-]+: .*(?:\n|\Z))+)\Z")


def read(repo: Repo, commit: str, forge: str) -> str:
    """The template that the forge applies, or else the only one that it offers. Empty when there is none."""

    def inside(folder: str) -> dict[str, str]:
        return {name.lower(): folder + name for name in trees.names_in(repo, commit, folder)}

    single, folders = [], []
    for names in map(inside, _GITHUB_FOLDERS if forge != "gitlab" else ()):
        single += [names[each] for each in (f"{_NAME}.md", f"{_NAME}.txt") if each in names]
        folders += [names[_NAME]] if _NAME in names else []
    for folder in [*folders, *([_GITLAB_FOLDER] if forge != "github" else [])]:
        offered = {name: path for name, path in inside(f"{folder}/").items() if name.endswith(".md")}
        single += [path for name, path in offered.items() if name == "default.md" or len(offered) == 1]
    content = repo.read(commit, single[0]) if single else None
    return (content or b"").decode("utf-8-sig", errors="replace")


def fill(template: str, description: str, present: str = "") -> str:
    """`present` is the body that the pull request has now. What people wrote or ticked in it stays.

    Trailers go last, where git finds them in a squash merge's message.
    """
    ours, trailers = _split(description)
    block = f"{_BEGIN}\n{ours}\n{_END}"
    before, _, rest = present.replace("\r\n", "\n").partition(_BEGIN)
    if _END in rest:
        keys = tuple(f"{line.partition(':')[0]}:" for line in trailers.splitlines())
        after, earlier = _split(rest.partition(_END)[2])
        theirs = [line for line in earlier.splitlines() if not line.startswith(keys)]
        return f"{before}{block}{after}\n\n" + "\n".join([*theirs, *trailers.splitlines(), ""])
    if not template.strip():
        return description
    lines = template.replace("\r\n", "\n").split("\n")
    at = _place(lines)
    parts = ("\n".join(lines[:at]), block, "\n".join(lines[at:]), trailers)
    return "\n\n".join(filter(None, (part.strip("\n") for part in parts))) + "\n"


def _split(text: str) -> tuple[str, str]:
    """The text before its trailers, and those."""
    text = text.rstrip()
    found = _TRAILERS.search(text)
    return (text[: found.start()], found[1]) if found else (text, "")


def _place(lines: list[str]) -> int:
    """The end of the section that asks what the change is; else the top."""
    tokens = MarkdownIt("commonmark").parse("\n".join(lines))
    headings = [
        (token.map[0], tokens[number + 1].content)
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]
    ends = [row for row, _ in headings[1:]] + [len(lines)]
    return next((end for (_, title), end in zip(headings, ends, strict=False) if _ASKS_WHAT.search(title)), 0)
