"""Specs as people save them, and mistakes in specs and config."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import files, globs
from harness.errors import UsageError
from harness.spec import Criterion, drafting, lint, parsing
from harness.spec.drafting import Additions

CLEAN = """\
# Round half to even

Kind: bug

## Goal

Totals must add up.

## Non-goals

- Currencies

## Scope

- `src/money/**`
- `my file.py`

## Stories

### S1: Round

- Halves go to even. Check: `pytest -k even`
- It reads well

### S2: Report

Depends on: S1

- The report agrees
  - Check: `make report`

## Size

- blast radius: 2
"""
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "stars": CLEAN.replace("- ", "* "),
    "dots": CLEAN.replace("- ", "• "),
    "numbers": CLEAN.replace("\n- ", "\n1. "),
    "ticks": CLEAN.replace("- Halves", "- [x] Halves").replace("- It", "- [ ] It"),
    "case": CLEAN.replace("## Scope", "## SCOPE:")
    .replace("## Goal", "## goal")
    .replace("Check:", "**check:**"),
    "bold": CLEAN.replace("## Scope", "**Scope**"),
    "comment": CLEAN.replace("**`", "**`  # the core").replace(".py`", ".py` <!-- yes -->"),
    "bare": CLEAN.replace("`src/money/**`", "./src/money/** # the core").replace(
        "`my file.py`", "my file.py"
    ),
    "windows": CLEAN.replace("src/money/**", "src\\money\\**"),
    "blank": CLEAN.replace("\n", "  \n\n"),
    "tight": CLEAN.replace("\n\n", "\n"),
    "tabs": CLEAN.replace("  - ", "\t- "),
}


def test_a_spec_is_read_as_written():
    read = parsing.parse(CLEAN)
    assert (read.title, read.kind, read.goal) == ("Round half to even", "bug", "Totals must add up.")
    assert (read.scope, read.size) == (("src/money/**", "my file.py"), {"blast radius": 2})
    assert read.criteria == [
        Criterion("Halves go to even.", "pytest -k even", "S1.1"),
        Criterion("It reads well", "", "S1.2"),
        Criterion("The report agrees", "make report", "S2.1"),
    ]
    assert read.stories[1].depends_on == ("S1",)
    assert parsing.parse(drafting.render(read)) == read


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_contract(form):
    assert parsing.parse(files.decode(SAVED[form].encode(), "spec.md")) == parsing.parse(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("## Scope", "## Scpoe", "spec.md:13: unknown section `Scpoe`. Did you mean `Scope`?"),
        ("Kind: bug", "Kind: bgu", "spec.md:3: `bgu` is not a kind. Did you mean `bug`?"),
        ("`my file.py`", "`../other`", "spec.md:16: the scope entry `../other` must be a path from"),
        ("on: S1", "on: S7", "S2 depends on `S7`, which is no story"),
        ("`make report`", "`make report", "spec.md:30: the command has no closing backtick"),
        ("radius: 2", "radius: 3", "spec.md:34: score `blast radius` 0, 1 or 2"),
        ("blast radius", "blast raduis", "Did you mean `blast radius`?"),
        ("# Round half to even", "", "spec.md:1: the spec has no title"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_likely_intent(old, new, told):
    with pytest.raises(UsageError) as raised:
        parsing.parse(CLEAN.replace(old, new))
    assert told in raised.value.reason


def _read(scope="- `src/**`", criteria="- `make`", more=""):
    return parsing.parse(f"# T\n## Scope\n{scope}\n## Criteria\n{criteria}\n{more}\n")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("- `!src/gen`\n- `src/**`", ["src/**", "!src/gen"]),
        ("- `src/**`\n- `src/old/a.py`\n\nOut of scope: `src/old/`", ["src/**", "!src/old/", "src/old/a.py"]),
        ("- `src/**`\n- `!src/a.py`\n- `src/a.py`", ["src/**", "!src/a.py", "src/a.py"]),
        ("Do not touch anything outside `src/`.", ["src/"]),
        ("- `total()` in `src/a.py:12-30`", ["src/a.py"]),
        ("- `src/a.py` and its tests in `tests/`", ["src/a.py", "tests/"]),
        ("- `src/a.py`\n  - do not change the signature", ["src/a.py"]),
        ("- docs, Makefile\n- **/*.{ts,tsx}\n- Nothing else.", ["docs", "Makefile", "**/*.{ts,tsx}"]),
        ("- ✅ `src/`\n- ❌ `src/a.py`", ["src/", "!src/a.py"]),
        ("| In scope | Out of scope |\n|--|--|\n| `src/` | `src/a.py` |", ["src/", "!src/a.py"]),
        ("- `src/`\n## Also needs changing\n- `README.md`", ["src/", "README.md"]),
        ("- `src/`\n## Blocked paths\n- `src/a.py`\n- `lib/`", ["src/", "!src/a.py"]),
        ("- `src/`\n## Constraints\nDo not change the API of `src/a.py`.", ["src/"]),
    ],
)
def test_a_scope_is_read_as_it_was_meant(written, meant):
    assert list(_read(scope=written).scope) == meant


@pytest.mark.parametrize(
    ("part", "written", "told"),
    [
        ("scope", "- `src/**` except the migrations", ':3: "except the migrations" limits `src/**`'),
        ("scope", "- `src/**` except `old.py`", ":3: the exception `old.py` is not within `src/**`"),
        ("scope", "- `src/`\n  - `a.py`", ":4: write `a.py` from the repository's root"),
        ("scope", "- `src/a.py` (read for types)", ':3: "read for types" limits'),
        ("scope", "### Nicht ändern\n- `src/a.py`", ":3: it is unclear whether the paths under"),
        ("scope", "- Rounding of totals", ":3: `Rounding of totals` is not a path"),
        ("scope", "In `web/`:\n- `a.js`", ":3: write each path below in full"),
        ("scope", "- Under `web/`:\n  - `web/a.js`", ":3: write each path below in full"),
        ("criteria", "- In `web/`, `npm test` passes", ":5: is `npm test` to be run?"),
        (
            "criteria",
            "- With `CGO_ENABLED=0` set, `go test ./...` passes",
            ":5: is `go test ./...` to be run?",
        ),
        ("criteria", "1. cd into `web/`\n2. Run `npm test`", ":5: each check starts afresh"),
        ("criteria", "1. Go to `web/`\n2. Run `npm test`", ":5: each check starts afresh"),
        ("criteria", "1. Go to `web`\n2. Run `npm test`", ":5: each check starts afresh"),
        ("criteria", "1. Switch to apps/web\n2. Run `npm test`", ":5: each check starts afresh"),
        ("criteria", "1. Change into the web folder.\n2. Run `npm test`", ":5: each check starts afresh"),
        ("criteria", "- `export A=1`\n- `npm test`", ":5: each check starts afresh"),
        ("criteria", "- Check: `cd web`, then `npm test`", ":5: each check starts afresh"),
        ("criteria", "- Check: `./run bad` must fail", "as in `! ./run bad`"),
        ("criteria", "- `npm start` shows a banner", ":5: is `npm start` to be run?"),
        ("criteria", "- `tests/test_a.py`", ":5: `tests/test_a.py` is a path"),
        ("criteria", "- Check: the page looks right", ":5: put the command between backticks"),
        (
            "criteria",
            "| What | Command | Expected |\n|-|-|-|\n| It | `make n` | 42 |",
            ":7: only the exit code",
        ),
        ("more", "## Non-goals\n- `src/**`", ":7: `src/**` is both in the scope and forbidden"),
        ("more", "## Goal\n```\n## Criteria", ":7: this fenced block is never closed"),
        ("more", "<!-- later\n- Check: `make x`", ":6: this comment is never closed"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_line(part, written, told):
    with pytest.raises(UsageError) as raised:
        _read(**{part: written})
    assert told in raised.value.reason


@pytest.mark.parametrize(
    ("written", "checks"),
    [
        ("- Gate 2: `uv run pytest` passes", ["uv run pytest"]),
        ("- The site builds: `mkdocs build --strict`", ["mkdocs build --strict"]),
        ("- `npm start` shows a banner. Check: `person`", [""]),
        ("- After the change, `make lint` passes", ["make lint"]),
        ("- `make`\n## Tests\n    export A=1\n    make a", ["make", "export A=1\nmake a"]),
        ("- CDN links work\n- `make`", ["", "make"]),
        ("- `tool list --json` prints JSON", [""]),
        ("- Lint is clean, and `make lint` passes. Check: `make test`", ["make lint", "make test"]),
    ],
)
def test_a_command_in_a_sentence_runs_only_when_it_is_said_to_pass(written, checks):
    assert [each.check for each in _read(criteria=written).criteria] == checks


def test_a_story_may_list_its_own_files():
    story = "### S1: Store\n**Files:**\n- `lib/a.py`\n\n**Acceptance criteria**\n- `make a`\n### S2: Next"
    read = _read(more=f"## Stories\n{story}")
    assert read.scope == ("src/**", "lib/a.py")
    assert [[each.check for each in story.criteria] for story in read.stories] == [["make a"], [], ["make"]]


@pytest.mark.parametrize(
    "step",
    [
        "Go to /login and sign in",
        "Go to `/settings/profile`",
        "Go to https://example.com/docs/",
        "Go to the Sent folder and see the message",
        "Switch to dark mode",
        "Switch to light/dark mode with the toggle",
        "Change to `metric` and the units follow",
    ],
)
def test_a_step_in_the_product_is_no_change_of_folder(step):
    read = parsing.parse(f"# T\n\n## Criteria\n\n- {step}\n- It builds. Check: `make`\n")
    assert [(each.text, each.check) for each in read.criteria] == [(step, ""), ("It builds.", "make")]


@pytest.mark.parametrize(
    ("goal", "limits_the_work"),
    [
        ("When the import fails,\n`src/data.json` must be left untouched.", False),
        ("With `--dry-run`, `src/data.json` must be left untouched.", False),
        ("On a parse error `src/data.json` stays unchanged.", False),
        ("The command must leave `src/data.json` untouched.", False),
        ("It stops when the import fails. `src/data.json` must be left untouched.", True),
        ("If possible, `src/data.json` must be left untouched.", True),
        ("When adding the flag, leave `src/data.json` untouched.", True),
    ],
)
def test_what_the_product_leaves_untouched_is_no_limit_on_the_work(goal, limits_the_work):
    read = parsing.parse(f"# T\n\n## Goal\n\n{goal}\n\n## Scope\n\n- `src/**`\n")
    is_asked = "limit:src/data.json" in [gap.id for gap in lint.gaps(read, "task")]
    assert (is_asked or "!src/data.json" in read.scope) == limits_the_work


def test_an_answered_question_is_kept_as_a_decision():
    read = _read(more="## Open questions\n- Which mode? Answer: half-even\n- When?")
    assert (read.questions, read.prose["decisions"]) == (("When?",), "- Which mode? Answer: half-even")


@pytest.mark.parametrize(
    "flags",
    [
        ["--non-goal", "Rewriting `src/app.py`"],
        ["--constraint", "`src/app.py` is generated and stays as it is"],
    ],
)
def test_a_path_that_prose_sets_apart_must_be_named_in_the_scope(project, flags):
    project.plan(flags=flags)
    project.run(project.harness("approve", "--json", code=1).findings["limit:src/app.py"]["fix"])
    assert project.harness("approve", "--json").json["scope"] == ["src/**", "!src/app.py"]


@pytest.mark.parametrize(
    "prose",
    [
        "## Tasks\n- Make sure `make lint` passes",
        "## Constraints\nKeep `make lint` clean.",
        "## Before you finish\n```sh\nmake lint\n```",
    ],
)
@pytest.mark.medium
def test_a_command_that_prose_asks_for_must_become_a_check(project, prose):
    spec = f".harness/tasks/{project.plan()}/spec.md"
    project.write({spec: f"{project.read(spec)}\n{prose}\n"})
    project.run(project.harness("approve", "--json", code=1).findings["not-run:1"]["fix"])
    assert project.harness("approve", "--json").json["checks"] == ["exit 0", "make lint"]


def test_a_sentence_given_to_plan_is_never_run(project):
    project.plan(check=[], flags=["--criterion", "Run `make clean`", "--goal", "Check: `make all`"])
    assert [each["check"] for each in _draft(project)["stories"][0]["criteria"]] == [""]


def test_amend_drops_one_command_of_two(project):
    spec = f".harness/tasks/{project.plan(check=['make a'])}/spec.md"
    project.write({spec: project.read(spec).replace("`make a`", "`make a` and `make b`")})
    project.harness("amend", "--drop", "make a")
    assert [each["check"] for each in _draft(project)["stories"][0]["criteria"]] == ["make b"]


def test_amend_keeps_a_spec_in_utf_16(project):
    spec = f".harness/tasks/{project.plan()}/spec.md"
    project.write({spec: project.read(spec).encode("utf-16")})
    project.harness("amend", "--scope", "docs")
    assert "- `docs`" in (project.path / spec).read_text(encoding="utf-16")


def test_utf_16_without_its_mark_is_refused():
    with pytest.raises(UsageError, match="not UTF-8"):
        files.decode(CLEAN.encode("utf-16-le"), "spec.md")


_PIECES = st.sampled_from(
    ["a", " ", "`", "``", "\n", "## Scope\n- **", "<!--", "-->", "Check: ", "~~~", "```", "#", "é"]
)
_TEXT = st.lists(_PIECES, max_size=8).map("".join)


@given(title=_TEXT, goal=_TEXT, sentence=_TEXT, check=_TEXT)
def test_text_given_to_plan_stays_text(title, goal, sentence, check):
    check = f"run {check} it"
    additions = Additions(scope=("src/**",), prose={"goal": goal}, criteria=(Criterion(sentence, check),))
    read = parsing.parse(drafting.extend(drafting.blank(f"T {title}"), additions))
    assert (read.scope, [each.check.split() for each in read.criteria]) == (("src/**",), [check.split()])


@pytest.mark.parametrize(
    ("patterns", "inside", "outside"),
    [
        (["src"], ["src", "src/a/b.py"], ["src2/a.py", "lib/src/a.py"]),
        (["src/*.py"], ["src/a.py", "src/.b.py"], ["src/a/b.py", "src/a.pyc"]),
        (["**/*.{ts,tsx}"], ["a.ts", "x/y/a.tsx"], ["a.js"]),
        (["app/[id]/**"], ["app/[id]/page.tsx"], ["app/other/page.tsx"]),
        (["v[0-9]?.txt"], ["v1a.txt"], ["vx1.txt"]),
        (["src/**", "!src/gen"], ["src/a.py"], ["src/gen/a.py"]),
    ],
)
def test_patterns_cover_what_users_expect(patterns, inside, outside):
    assert [path for path in inside + outside if globs.covers(patterns, path)] == inside


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('version = 1\ntraget = "main"\n', "config.toml:2: unknown key `traget`. Did you mean `target`?"),
        (
            "version = 1\n[limits]\nrepair_attempt = 1\n",
            ":3: unknown key `limits.repair_attempt`. Did you mean",
        ),
        ('version = 1\nland = "merg"\n', ":2: `land` cannot be 'merg'. Did you mean `merge`?"),
        ('version = 1\nsource = "src"\n', ':2: `source` must be a list. Did you mean `source = ["src"]`?'),
        (
            'version = 1\n[limits]\nrepair_attempts = "3"\n',
            ":3: `limits.repair_attempts` must be a whole number",
        ),
        ("version = 1\ntarget = main\n", 'Did you mean `target = "main"`?'),
        ("version: 1\n", "Did you mean `version = 1`?"),
        ("version = 1\n[proof]\nholdout = False\n", "Did you mean `holdout = false`?"),
        ("version =\xa01\n", "holds a no-break space"),
        ("```toml\nversion = 1\n```\n", "Remove the lines of backticks"),
        ('version = 1\n[gates]\nplan = "always"\n', ":3: `plan` is a top-level key"),
        ("version = 2\n", "This harness reads version 1"),
        ('version = 1\ntarget = "mian"\n', "Did you mean `main`?"),
    ],
)
def test_bad_config_names_the_line_and_the_likely_intent(project, text, told):
    project.write({".harness/config.toml": text})
    assert told in project.harness("check", code=2).err


@pytest.mark.medium
def test_a_bad_spec_is_refused_by_the_command_without_hiding_other_tasks(project):
    task, other = project.plan(), project.plan("Other")
    project.write({f".harness/tasks/{task}/spec.md": CLEAN.replace("## Scope", "## Scpoe")})
    assert f".harness/tasks/{task}/spec.md:13" in project.harness("approve", task, code=2).err
    assert other in project.harness("list").out


def _draft(project):
    return project.harness("show", "--json").json["draft"]


@pytest.mark.medium
def test_amend_adds_an_entry_that_another_section_also_lists(project):
    project.plan(flags=["--changes-test", "tests/test_a.py"])
    for _ in range(2):
        spec = project.harness("amend", "--scope", "tests/test_a.py", "--json").json["spec"]
    assert _draft(project)["scope"] == ["src/**", "tests/test_a.py"]
    assert project.read(spec).count("tests/test_a.py") == 2


@pytest.mark.medium
def test_amend_replaces_a_score(project):
    project.plan(flags=["--size", "AI_behavior=1", "--size", "data=1"])
    for score in (2, 1, 0, 1):
        project.harness("amend", "--size", f"ai behaviour={score}")
        assert _draft(project)["size"] == {"ai behaviour": score, "data": 1}


@pytest.mark.parametrize(
    ("written", "entry", "left"),
    [
        ("- `lib/**`, `docs`", "docs", ["lib/**", "src/**"]),
        ("- lib/** # and its tests", "./lib/**", ["src/**"]),
        ("- /etc/passwd", "/etc/passwd", ["src/**"]),
    ],
)
def test_amend_drops_a_pattern_however_it_was_written(project, written, entry, left):
    spec = f".harness/tasks/{project.plan()}/spec.md"
    text = project.read(spec).replace("## Scope\n", f"## Scope\n{written}\n")
    project.write({spec: "\ufeff" + text.replace("\n", "\r\n")})
    project.harness("amend", "--drop", entry)
    assert _draft(project)["scope"] == left
    saved = (project.path / spec).read_bytes()
    assert saved.startswith("\ufeff".encode()) and saved.count(b"\n") == saved.count(b"\r\n")


def test_amend_names_a_mistake_elsewhere_in_the_spec(project):
    spec = f".harness/tasks/{project.plan(check=['make', 'true'])}/spec.md"
    project.write({spec: project.read(spec).replace("`make`", "`make")})
    assert "no closing backtick" in project.harness("amend", "--drop", "true", code=2).err


def test_a_pattern_that_would_stall_the_hooks_is_refused(project):
    pattern = ("{" + ",".join("abcdefghijklmnopqrstuvwxyz") + "}") * 6
    assert "holds too much" in project.harness("plan", "Many", "--scope", pattern, code=2).err


@pytest.mark.parametrize(
    ("folder", "typed", "meant"),
    [
        (".", "scr/**", ["src/**"]),
        (".", "SRC/app.py", ["src/app.py"]),
        (".", "src/apps.py", None),
        (".", "src/**,README.md", ["src/**", "README.md"]),
        ("src", "app.py", ["src/app.py"]),
        (".", "src/new/*.py", None),
        ("src", "*.md", None),
    ],
)
def test_a_slip_in_the_scope_is_named_before_approval(project, folder, typed, meant):
    notices = project.harness("plan", "It", "--scope", typed, "--check", "make", "--json", cwd=folder).json[
        "notices"
    ]
    assert len(notices) == bool(meant)
    if meant:
        project.run(notices[0].partition("slip: ")[2])
    assert _draft(project)["scope"] == (meant or [typed])


def test_a_full_path_inside_the_repository_is_taken_from_its_root(project):
    project.plan(scope=[f"{project.path}/src/**", f"!{project.path}/src/app.py"])
    assert _draft(project)["scope"] == ["src/**", "!src/app.py"]


def test_a_usage_error_is_one_json_object_too(project):
    assert "Did you mean `approve`" in project.harness("aprove", "--json", code=2).findings["usage"]["reason"]
