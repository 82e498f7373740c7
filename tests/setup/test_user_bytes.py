"""Whatever a user's files look like, the harness only adds to them, and takes out only what it added."""

import itertools
import json
import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import hosts, jsontext
from harness.cli.main import invoke
from harness.setup.additions.hook_entries import HookEntries
from harness.setup.additions.marked import Block
from support.project import Project

pytestmark = pytest.mark.medium

GAPS = ["", " ", "\n", "\n  ", "\n\t", "\n\n", ' /* a, "b" ] */ ', " // } note,\n", "\n// año \n  "]
OTHER_HOOK = {"type": "command", "command": "other-tool --url http://localhost/*x*/"}
entries = st.lists(
    st.sampled_from([{"hooks": [OTHER_HOOK]}, {"matcher": "Bash", "hooks": [OTHER_HOOK]}, {"hooks": []}]),
    max_size=2,
)
documents = st.fixed_dictionaries(
    {},
    optional={
        "permissions": st.just({"allow": ["Bash(ls *)", 'say "//hi", ]\\'], "deny": []}),
        "hooks": st.dictionaries(st.sampled_from(["Stop", "PreToolUse", "stop", "Notification"]), entries),
        "model": st.sampled_from(["모델", 1.5, None]),
    },
)


def spell(value, pick):
    def gap():
        return pick(GAPS)

    if isinstance(value, dict):
        items, ends = [f"{json.dumps(k)}{gap()}:{gap()}{spell(v, pick)}" for k, v in value.items()], "{}"
    elif isinstance(value, list):
        items, ends = [spell(item, pick) for item in value], "[]"
    else:
        return json.dumps(value, ensure_ascii=False)
    trailing = pick(["", "", ","]) if items else ""
    return ends[0] + ",".join(gap() + item + gap() for item in items) + trailing + gap() + ends[1]


@st.composite
def settings_texts(draw):
    pick = draw(st.randoms(use_true_random=True)).choice
    text = pick(["", "// top\n"]) + spell(draw(documents), pick) + pick(["", "\n", "\n// end"])
    return pick(["", "", "\ufeff"]) + text.replace("\n", pick(["\n", "\r\n"]))


prose = st.lists(
    st.sampled_from(
        ["# Rules", "\ufeff", "\n", "\r\n", "\t* x ", "<!-- mine -->", "日本語", "\udce9", "\n\n"]
    ),
    max_size=6,
).map("".join)


def is_subsequence(small, large):
    rest = iter(large)
    return all(each in rest for each in small)


def tree_of(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts)
    return {p: os.readlink(p) if p.is_symlink() else p.read_bytes() if p.is_file() else None for p in paths}


@settings(max_examples=300)
@given(settings_texts(), st.sampled_from(["claude", "cursor"]), st.booleans())
@pytest.mark.slow
def test_entries_only_add_and_leave_comments_and_values_even_with_no_record_of_the_original(
    text, host, one_line
):
    ours = HookEntries(hosts.load(host).WIRING.settings, jsontext.Style(one_line=one_line))
    added = ours.added(text)
    assert is_subsequence(text, added)
    assert ours.added(added) == added
    assert added.count("harness-hook") == json.dumps(ours.settings).count("harness-hook")
    assert ("\r\n" in text) <= (not re.search(r"(?<!\r)\n", added))
    removed = ours.removed(added, text)
    assert is_subsequence(text, removed)
    assert jsontext.loads(removed) | {"version": 1} == jsontext.loads(text) | {"version": 1}


@settings(max_examples=300)
@given(prose)
def test_a_block_comes_out_exactly_as_it_went_in(text):
    added = Block("Old words").added(text)
    assert Block("New words").removed(Block("New words").added(added)) == text


@pytest.fixture
def numbers():
    return itertools.count()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from([".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"]),
        settings_texts(),
    ),
    st.dictionaries(st.sampled_from(["AGENTS.md", "CLAUDE.md", "GEMINI.md"]), prose),
    st.sets(st.sampled_from([".claude/settings.json", "AGENTS.md", "CLAUDE.md"])),
)
@pytest.mark.slow
def test_init_update_and_uninstall_change_no_byte_of_the_users(
    tmp_path, monkeypatch, numbers, host_files, instructions, linked
):
    texts = {
        f"shared/{name}" if name in linked else name: text.encode("utf-8", "surrogateescape")
        for name, text in (host_files | instructions).items()
    }
    project = Project.create(tmp_path / str(next(numbers)), texts)
    for name in linked & {*host_files, *instructions}:
        (project.path / name).parent.mkdir(exist_ok=True)
        (project.path / name).symlink_to(project.path / "shared" / name)
    monkeypatch.chdir(project.path)
    before = tree_of(project.path)

    assert invoke(["init"]) == 0
    installed = tree_of(project.path)
    for path, content in before.items():
        assert (
            is_subsequence(content, installed[path])
            if isinstance(content, bytes)
            else installed[path] == content
        )
    assert b"harness-hook claude" in (project.path / ".claude/settings.json").read_bytes()

    assert invoke(["update"]) == 0
    assert tree_of(project.path) == installed
    assert invoke(["uninstall"]) == 0
    assert tree_of(project.path) == before


def test_entries_in_a_one_line_file_get_one_indent():
    text = HookEntries({"hooks": {"Stop": [{"a": 1}], "Start": [{"a": 1}]}}).added('{"hooks":{"Stop":[]}}')
    assert {line for line in text.splitlines() if '"a"' in line} == {" " * 8 + '"a": 1'}
