"""One contract, typed in many styles, gives that contract or a refusal at the line that is in doubt."""

import random

import pytest

from harness import files, globs
from harness.spec import drafting, parsing
from harness.spec.drafting import Additions

# Each pattern, with a file that it covers.
FILES = ["README.md", "pyproject.toml", "lib/__init__.py", "web/[id]/page.tsx", ".github/workflows/ci.yml"]
FOLDERS = {"src/**": "src/a.py", "tests/": "tests/test_a.py", "docs/**/*.md": "docs/a/b.md"}
INNER = {"src/old/**": "src/old/a.py", "src/db.py": "src/db.py"}
SAMPLES = {name: name for name in FILES} | FOLDERS | INNER
COMMANDS = ["pytest -q", "npm run lint -- --quiet", "make test", "./check.sh a_b *.py", "git log | grep -q x"]
SENTENCES = ["Halves go to even.", "The `total` is right.", "It does not crash.", "> 90% is covered."]
DOUBT = "\0"  # marks a line that may be refused

SCOPE = ["Scope", "SCOPE", "Files", "In scope", "Files to change", "Affected files", "3. Scope"]
CRITERIA = ["Criteria", "Acceptance Criteria", "Verification", "Definition of done", "Testing", "Test plan"]
FORBIDDEN = ["Out of scope", "Do not touch", "Don’t modify", "Must not change", "Off-limits", "Excluded"]
PATHS = ["`{}`", "{}", "**`{}`**", "`./{}`", '"{}"']
ENTRIES = ["{}", "{} (new)", "{}: one more line", "{} — the core", "{}  # why", "Modify: {}", "Update {}"]
ENTRIES += ["**New:** {}", "{} - calls `parse()`", "{} <!-- was\nwider -->", "{} — wraps\n  onto this line"]
ENTRIES = ENTRIES * 4 + [DOUBT + "Perhaps look at {}", DOUBT + "{}, if `other/file.py` allows"]
EXCEPTIONS = ["{} except {}", "{} (except {})", "{}, but not {}", "{} (excluding {})", "{}\n  - except {}"]
EXCEPTIONS += ["{} — do not touch {}", "{}, except for\n  {}", "{}; leave {} alone", "{}\n  - {} (read-only)"]
EXCEPTIONS += [DOUBT + "{} sans {}", DOUBT + "{} (keep away from {})", DOUBT + "{} but never ever {}"]
BANS = ["Do not touch {}.", "{} must not change.", "No changes to {}", "Leave {} alone.", "Never edit {}"]
CHECKS = ["{s} Check: `{c}`", "{s} **Check:** `{c}`", "{s} (check: `{c}`)", "{s}\n  Check: `{c}`"]
CHECKS += ["{s}\n  - Check: `{c}`", "{s}\nCheck: `{c}`", "{s} Check: `{c}` passes.", "{s} Verify: `{c}`"]
CHECKS += [
    "{s} Check:\n  ```sh\n  {c}\n  ```",
    "{s} Check:\n```\n{c}\n```",
    "{s}\n\n  ```bash\n  $ {c}\n  ```",
]
CHECKS += [
    "`{c}`",
    "Run `{c}`",
    "`{c}` exits 0",
    "{s} Check: {c}",
    "{s} Check:\n  `{c}`",
    "{s} Check: `$ {c}`",
]
PAIRS = ["{s} Check: `{c}` and `{d}`", "{s} Check: `{c}`, then `{d}`.", "{s} Check: `{c}` && `{d}`"]
PAIRS += ["{s} Check:\n  - `{c}`\n  - `{d}`", "{s}\n  - Check: `{c}`\n  - Check: `{d}`"]
PAIRS += ["{s} Check: `{c}` passes and `{d}` passes", "{s} Check: `{c}`\n  and `{d}`"]
UNCHECKABLE = [
    "Check: `{c}` prints `42`",
    "Check: `{c}` → 42",
    "Check: `{c}` fails",
    "Check: `{c}` or `make x`",
]
UNCHECKABLE += ["Check: `{c}`\n  - Expected: 42", "Check: `{c}` (exit 1)", "Check: {c} should print 42"]
UNCHECKABLE += ["Check:\n  ```console\n  $ {c}\n  42\n  ```", "Check: `{c}`\n  ```\n  42\n  ```"]
SETTLED = ["None", "None at this time.", "- N/A", "_No open questions._", "- Which mode? Answer: half-even"]
SETTLED += ["- [x] Which mode?", "- Round first? No, last.", "- Which mode?\n  - **Decision:** half-even"]
OPEN = [
    "- Which mode?",
    "- Which mode? Answer: TBD",
    "None of the callers round, do they?",
    "- A or B? Ask Kim.",
]
OPEN += ["- Which: (a) up or (b) down", "- Needs a decision: up or down", "Up?\nHow far? Answer: 2"]
OPEN += ["- Which mode? (a) up, (b) down", "| Question | Answer |\n|-|-|\n| Which mode? | |"]
SETTLED += ["| Question | Answer |\n|-|-|\n| Which mode? | Up |", "- Q: Up? A: yes", "Up?\nAnswer: yes"]
SETTLED += ["- ~~Up?~~ Yes.", "- Which mode? -> up", "- Which mode? (resolved: up)"]


class Typist:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.heading = self.pick(
            ["## {}", "## {}", "## {}:", "**{}**", "##  {} ##", "{}\n-----", "## **{}**"]
        )
        self.bullet = self.pick(["- ", "- ", "* ", "+ ", "1. ", "• ", "- [ ] "])
        self.gap = self.pick(["\n", "\n\n"])
        self.allowed = [
            "src/**",
            *self.chance.sample([*FILES, "tests/", "docs/**/*.md"], self.pick(range(4))),
        ]
        self.forbidden = self.chance.sample(list(INNER), self.pick([0, 1, 1, 2]))
        self.commands = self.chance.sample(COMMANDS, self.pick([1, 2, 3]))
        self.is_open = self.chance.random() < 0.2
        self.must_refuse = self.chance.random() < 0.1

    def path(self, pattern):
        if self.chance.random() < 0.15 and "*" not in pattern:
            return self.pick(
                [f"**{pattern}**", f"`{pattern}`".replace("/", "\\"), f"[`{pattern}`]({pattern})"]
            )
        return self.pick(PATHS).format(pattern)

    def items(self, texts):
        return "\n".join(self.bullet + text for text in texts)

    def section(self, title, *parts):
        return self.gap.join([self.heading.format(title), *parts])

    def scope(self):
        entries = [self.pick(ENTRIES).format(self.path(each)) for each in self.allowed]
        banned = [self.path(each) for each in self.forbidden]
        way = self.pick(range(9)) if banned else None
        label, after, elsewhere = self.pick(FORBIDDEN), [], []
        if way == 0:
            form = self.pick(EXCEPTIONS)
            entries[0] = form.format(self.path("src/**"), " and ".join(banned))
        elif way == 1:
            entries += [self.pick(BANS).format(each) for each in banned]
        elif way == 2:
            entries += [f"`!{each}`" for each in self.forbidden]
        elif way == 3:
            form = self.pick(["### {}", "{}:", "**{}:**", DOUBT + "### Hands away"])
            after = [form.format(label), self.items(banned)]
        elif way == 4:
            entries.append(f"{label}:" + "".join(f"\n  - {each}" for each in banned))
        elif way == 5:
            elsewhere = [self.section(self.pick([label, "Non-goals"]), self.items(banned))]
        elif way == 6:
            elsewhere = [self.section("Constraints", self.items(self.pick(BANS).format(b) for b in banned))]
        elif way == 7:
            after = [f"{label}: {', '.join(banned)}"]
        self.chance.shuffle(entries)
        body = self.items(entries)
        if way == 8:
            rows = [f"| {self.path(each)} | Modify |" for each in self.allowed]
            rows += [f"| {each} | {self.pick([label, 'No change', 'None'])} |" for each in banned]
            body = "\n".join(["| File | Change |", "|---|---|", *self.chance.sample(rows, len(rows))])
        elif way is None and self.chance.random() < 0.3:
            body = self.pick(["```\n{}\n```", "{}"]).format("\n".join(self.allowed))
        return [self.section(self.pick(SCOPE), body, *after), *elsewhere]

    def criteria(self):
        left, sections = list(self.commands), []
        while left:
            command, sentence, way = left.pop(), self.pick(SENTENCES), self.pick(range(8))
            if way == 0:
                body = f"| Criterion | Command |\n|--|--|\n| {sentence} | `{command}` |"
            elif way == 1:
                body = f"```sh\n{command}\n```"
            elif way < 4 and left:
                body = self.items([self.pick(PAIRS).format(s=sentence, c=command, d=left.pop())])
            else:
                body = self.items([self.pick(CHECKS).format(s=sentence, c=command)])
            is_lost = way == 7 and "Check: `" in body
            sections.append(self.section(self.pick(CRITERIA), body))
            if is_lost:
                sections[-1] = "## Notes\n" + body.replace("Check:", f"{DOUBT}Check:")
        if self.must_refuse:
            lines = self.items([self.pick(UNCHECKABLE).format(c="cat a.txt")]).split("\n")
            sections.append(self.section("Criteria", "\n".join(line + DOUBT for line in lines)))
        return sections

    def spec(self):
        questions = self.section("Open questions", self.pick(OPEN if self.is_open else SETTLED))
        sections = [*self.scope(), *self.criteria(), questions, self.section("Goal", "Totals add up.")]
        self.chance.shuffle(sections)
        return "\n\n".join(["# Round", *sections]) + "\n"

    def saved(self, text):
        return text.replace("\n", self.pick(["\n", "\r\n"])).encode(
            self.pick(["utf-8", "utf-8-sig", "utf-16"])
        )


def _reached(scope):
    return {pattern for pattern, sample in SAMPLES.items() if globs.covers(scope, sample)}


@pytest.mark.parametrize("batch", range(10))
@pytest.mark.medium
def test_every_style_gives_the_contract_or_a_refusal_at_its_line(batch):
    for seed in range(batch * 200, batch * 200 + 200):
        typist = Typist(seed)
        marked = typist.spec()
        text = files.decode(typist.saved(marked.replace(DOUBT, "")), "spec.md")
        spec, mistake = parsing.read(text)
        if mistake:
            assert DOUBT in marked.split("\n")[mistake.line - 1], f"{mistake.reason}\n{text}"
            continue
        assert not typist.must_refuse, text
        assert _reached(spec.scope) == {*typist.allowed, *INNER} - set(typist.forbidden), text
        assert {each.lstrip("!") for each in spec.scope} <= set(SAMPLES), text
        assert sorted(each.check for each in spec.criteria) == sorted(typist.commands), text
        assert bool(spec.questions) == typist.is_open, text
        added = Additions(scope=("new/**",), criteria=(drafting.Criterion("make new", "make new"),))
        amended = parsing.parse(drafting.extend(text, added))
        assert globs.covers(amended.scope, "new/a") and _reached(amended.scope) == _reached(spec.scope), text
        assert sorted(each.check for each in amended.criteria) == sorted([*typist.commands, "make new"]), text
