import os
import random
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.git.repo import Repo
from harness.graph import extract, facts, index, prompt_hook, store
from harness.graph.calls import Graph
from harness.graph.definitions import Value
from harness.graph.languages import language_of
from support.project import BIN, Project

INDEX = ".harness/cache/graph.sqlite"
CALLERS = ["src/shop/cart.py", "tests/test_money.py"]
CALL = "from shop.money import round_half\nround_half(1)\n"


def callers(project, *options):
    (section,) = project.harness("graph", "callers", "round_half", "--json", *options).json["sections"]
    return sorted(row["path"] for row in section["results"])


def unparsed(project):
    return index.ask(Repo.at(project.path), lambda found: found.unparsed())


def test_every_answer_is_about_the_work_tree_as_it_is(shop):
    assert callers(shop) == CALLERS
    shop.write(
        {"año nuevo.py": CALL, "src/shop/cart.py": None, "ignored.py": CALL, ".gitignore": "ignored.py"}
    )
    assert callers(shop) == ["año nuevo.py", "tests/test_money.py"]
    shop.git("update-index", "--assume-unchanged", "tests/test_money.py")
    shop.write({"tests/test_money.py": "", "año nuevo.py": CALL.replace("round_half(1)", "other_call(1)")})
    assert callers(shop) == []


def test_a_worktree_parses_only_what_differs(shop, tmp_path):
    shop.harness("graph", "index")
    shop.git("worktree", "add", "--quiet", str(tmp_path / "beside"))
    beside = Project(tmp_path / "beside")
    beside.write({"extra.py": CALL})
    assert unparsed(beside) == ["extra.py"]
    assert callers(beside) == ["extra.py", *CALLERS]
    assert callers(shop) == CALLERS


def test_a_sandbox_that_can_write_only_its_worktree_starts_from_the_shared_index(shop, tmp_path, monkeypatch):
    shop.harness("graph", "index")
    shop.git("worktree", "add", "--quiet", str(tmp_path / "beside"))
    beside = Project(tmp_path / "beside")
    beside.write({"extra.py": CALL})
    before = {file: file.read_bytes() for file in shop.path.rglob("*") if file.is_file()}
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(shop.path)))
    assert unparsed(beside) == ["extra.py"]
    found = index.ask(Repo.at(beside.path), lambda found: found.files_that("uses", "round_half"))
    assert found == ["extra.py", *CALLERS]
    assert {file: file.read_bytes() for file in shop.path.rglob("*") if file.is_file()} == before


def test_before_init_nothing_appears_in_the_work_tree(make_project):
    project = make_project({"a.py": "def f(): ...\n"})
    project.harness("graph", "def", "f")
    assert sorted(os.listdir(project.path)) == [".git", "a.py"]


def test_no_file_fails_an_index(shop):
    shop.write(
        {
            "broken.py": CALL + "def (:\n  class ]]] 'never closed\n",
            "windows.py": b"\xef\xbb\xbf" + CALL.replace("\n", "\r\n").encode(),
            "latin.py": b"# caf\xe9\n" + CALL.encode(),
            "binary.ts": b"\x47\x00" + random.Random(1).randbytes(50_000),
            "noise.rs": random.Random(2).randbytes(5_000).replace(b"\0", b""),
            "huge.py": CALL * 60_000,
            "minified.js": "f(1);" * 50_000,
            "deep.py": "f(\n" * 3000 + ")\n" * 3000,
            "long_chain.js": "a\n" + ".b()\n" * 3000,
            "folder.py/inner.txt": "",
        }
    )
    (shop.path / "dangling.py").symlink_to("nowhere")
    expected = ["broken.py", "latin.py", *CALLERS, "windows.py"]
    assert callers(shop) == expected
    shop.commit()
    assert callers(shop) == expected


@pytest.mark.parametrize("suffix", ["py", "js", "tsx", "go", "rs", "java", "cpp", "cs", "rb"])
def test_any_soup_of_tokens_has_facts(suffix):
    words = (
        "class def fn func function impl use import from export const let var new self this super end :: "
        "a B c . , ; : = => ( ) { } [ ] < > * @ # ? ' \" \n \n\t require return struct type module.exports"
    )

    @given(st.lists(st.sampled_from(words.split(" ")), max_size=40))
    def check(soup):
        found = extract.extract(" ".join(soup).encode(), language_of(f"a.{suffix}"))
        assert all(each.parent < at for at, each in enumerate(found.definitions))
        assert all(
            scope < len(found.definitions) for _, sites in facts.rows(found.calls) for _, scope in sites
        )

    check()


def test_definitions_that_depend_on_themselves_end(make_project):
    chain = "".join(f"v{number} = v{number + 1}\n" for number in range(400))
    heirs = "class C0: ...\n" + "".join(f"class C{number + 1}(C{number}): ...\n" for number in range(1200))
    project = make_project(
        {
            "a.py": f"from b import *\nclass A(B):\n    def f(self): self.g()\nx = x.f()\n{chain}v0.f()\n",
            "b.py": f"from a import *\nclass B(A): ...\n{heirs}C1200().f()\nB().f()\n",
        }
    )
    assert "B().f()" in project.harness("graph", "callers", "A.f").out


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_cache_rebuilds_itself(shop, seed):
    def answer(found):
        return sorted(edge.path for edge in Graph(found).callers(Value("def", "src/shop/money.py", 1)))

    assert index.ask(Repo.at(shop.path), answer) == CALLERS
    data, dice = bytearray((shop.path / INDEX).read_bytes()), random.Random(seed)
    page = seed * 4096 % len(data)
    if seed % 4 == 3:
        del data[page + 100 :]
    else:
        data[page : page + 4096] = dice.randbytes(4096)
    shop.write({INDEX: bytes(data)})
    assert index.ask(Repo.at(shop.path), answer) == CALLERS


def test_old_parses_are_dropped(shop, monkeypatch):
    monkeypatch.setattr(store, "_SPARE_PARSES", 2)
    repo = Repo.at(shop.path)
    for number in range(25):
        shop.write({"src/app.py": f"VALUE = {number}\n"})
        stored = index.ask(repo, lambda found: found.complete() and len(found.store.keys()))
    assert stored < 22
    assert callers(shop) == CALLERS


def test_several_first_questions_at_once_agree(shop):
    command = [BIN / "harness", "graph", "callers", "round_half"]
    started = [subprocess.Popen(command, cwd=shop.path, stdout=subprocess.PIPE) for _ in range(3)]
    (answer,) = {process.communicate()[0] for process in started}
    assert b"2 resolved calls" in answer


def test_a_missing_index_is_built_in_the_background_by_a_module_that_imports_little(shop):
    shop.write({"harness/__init__.py": "raise SystemExit('the repository must not stand in for us')"})
    shop.harness("graph", "outline", "src/app.py")
    assert unparsed(shop)
    program = (
        "import os, sys; before = set(sys.modules)\n"
        "from harness import locate; from harness.graph import prompt_hook\n"
        "prompt_hook.build_if_missing(locate.find_checkout(os.getcwd()))\n"
        "print([name for name in set(sys.modules) - before if not name.startswith(('harness', 'time'))])"
    )
    assert shop.run(sys.executable, "-P", "-c", program).out.strip() == "[]"
    deadline = time.monotonic() + 120
    while unparsed(shop):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("prompt", "command"),
    [
        ("Who calls  round_half?", "callers"),
        ("where is the cart total defined?", "def"),
        ("Which tests cover money.py", "affected"),
        ("Round half to even", ""),
        ("where is the bathroom", ""),
    ],
)
def test_only_a_structural_question_earns_a_hint(prompt, command):
    hint = prompt_hook.hint(prompt)
    assert f"harness graph {command}" in hint if command else not hint


@given(
    st.dictionaries(
        st.text("ab. ", max_size=5), st.lists(st.tuples(st.integers(0), st.integers(0)), min_size=1)
    )
)
def test_a_table_gives_back_the_rows_that_hold_a_step(rows):
    table = facts.pack_table(rows)
    assert {chain: list(pairs) for chain, pairs in facts.rows(table)} == rows
    assert [chain for chain, _ in facts.rows_with(table, "a")] == [c for c in rows if "a" in c.split(".")]


def test_the_background_build_starts_again_only_after_an_upgrade(shop, monkeypatch):
    started, repo = [], Repo.at(shop.path)
    monkeypatch.setattr(prompt_hook, "_detach", started.append)
    monkeypatch.setattr(prompt_hook, "_RETRY_NS", 0)
    prompt_hook.build_if_missing(repo)
    shop.harness("graph", "index")
    prompt_hook.build_if_missing(repo)
    assert len(started) == 1
    os.utime(shop.path / ".harness/cache/graph.started", (0, 0))  # before this copy was installed
    prompt_hook.build_if_missing(repo)
    assert len(started) == 2


def test_a_blob_that_git_lacks_is_not_remembered_as_an_empty_file(shop):
    def defined(parses):
        found = index.Index(Repo.at(shop.path), parses, {"late.py": index.blob_id(b"def f(): ...\n")})
        return [each.name for each in found.facts("late.py").definitions[1:]]

    assert store.use(Repo.at(shop.path), defined) == []
    shop.write({"late.py": b"def f(): ...\n"})
    assert store.use(Repo.at(shop.path), defined) == ["f"]


@pytest.mark.parametrize("python", [sys.executable, "no-such-python"], ids=["helpers", "no helper starts"])
def test_many_files_are_shared_among_processes(shop, monkeypatch, python):
    shop.write({f"many/año{number}.py": f"{CALL}VALUE = {number}\n" for number in range(12)})
    shop.write({"json.py": "raise SystemExit('the repository must not stand in for a library')"})
    parsed_here = []
    monkeypatch.chdir(shop.path)
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setattr(index, "_FILES_FOR_A_PROCESS", 3)
    monkeypatch.setattr(index, "_cores", lambda: 2)
    monkeypatch.setattr(index, "extract", lambda *file: parsed_here.append(file) or extract.extract(*file))
    missing = len(unparsed(shop))
    index.ask(Repo.at(shop.path), index.Index.complete)
    assert unparsed(shop) == []
    assert len(parsed_here) == (missing if python == "no-such-python" else (missing + 1) // 2)
    assert len(callers(shop)) == len(CALLERS) + 12
