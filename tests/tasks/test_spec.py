"""Specs as people save them, and mistakes in specs and config."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import files, globs
from harness.errors import UsageError
from harness.spec import Criterion, drafting, parsing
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
        ('version = 1\n[gates]\nplan = "always"\n', ":3: `plan` is a top-level key"),
        ("version = 2\n", "This harness reads version 1"),
        ('version = 1\ntarget = "mian"\n', "Did you mean `main`?"),
    ],
)
def test_bad_config_names_the_line_and_the_likely_intent(project, text, told):
    project.write({".harness/config.toml": text})
    assert told in project.harness("check", code=2).err


def test_a_bad_spec_is_refused_by_the_command_without_hiding_other_tasks(project):
    task, other = project.plan(), project.plan("Other")
    project.write({f".harness/tasks/{task}/spec.md": CLEAN.replace("## Scope", "## Scpoe")})
    assert f".harness/tasks/{task}/spec.md:13" in project.harness("approve", task, code=2).err
    assert other in project.harness("list").out


def _draft(project):
    return project.harness("show", "--json").json["draft"]


def test_amend_adds_an_entry_that_another_section_also_lists(project):
    project.plan(flags=["--changes-test", "tests/test_a.py"])
    for _ in range(2):
        spec = project.harness("amend", "--scope", "tests/test_a.py", "--json").json["spec"]
    assert _draft(project)["scope"] == ["src/**", "tests/test_a.py"]
    assert project.read(spec).count("tests/test_a.py") == 2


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
