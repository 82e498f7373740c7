import shlex

import pytest

from harness.context import catalogue, memory
from harness.errors import HarnessError
from harness.git.repo import Repo

MONEY = "def round_half(amount):\n    return round(amount)\n\n\ndef other():\n    pass\n"


@pytest.fixture
def repo(project):
    project.write({"src/money.py": MONEY})
    return Repo.at(project.path)


def titles(repo, query):
    return [entry.title for entry in memory.search(repo, query, 8)]


@pytest.mark.slow
def test_a_memory_is_one_file_that_is_found_listed_and_forgotten(project):
    added = project.harness(
        "memory", "add", "Money is cents", "--kind", "decision", "--why", "Drift", "--json"
    )
    text = project.read(added.json["path"])
    assert text.startswith('+++\nversion = 1\nkind = "decision"\n')
    assert text.endswith("+++\n# Money is cents\n\nWhy: Drift\n")
    assert "[decision] Money is cents: Why: Drift" in project.harness("memory", "search", "drifting").out
    assert added.json["id"] in project.harness("memory", "list").out
    project.harness("memory", "forget", "money-is")
    assert project.harness("memory", "search", "cents", "--json").json == {"results": []}
    assert "harness memory list" in project.harness("memory", "forget", "../config.toml", code=2).err


def test_search_ranks_and_reads_korean_japanese_and_identifiers(repo):
    texts = [
        "결제는 재시도하지 않는다",
        "データベースの接続を再利用する",
        "parseHttpDate needs UTC",
        "Retry uploads",
    ]
    memory.add_all(repo, [*map(memory.Note, texts), memory.Note("Timeouts\nUploads may need a retry.")])
    assert titles(repo, "결제") == titles(repo, "결제를 재시도") == texts[:1]
    assert titles(repo, "接続") == titles(repo, "ﾃﾞｰﾀﾍﾞｰｽ") == titles(repo, "再") == texts[1:2]
    assert titles(repo, "http date") == titles(repo, "parsehttpdate") == texts[2:3]
    assert titles(repo, "retrying the upload") == ["Retry uploads", "Timeouts"]
    assert titles(repo, '" NEAR( * title: -') == titles(repo, "???") == []


def test_search_covers_decision_records_and_archived_tasks_as_they_are_now(project, repo):
    record, task = "docs/adr/0001-queue.md", ".harness/archive/add-queue-1a2b/spec.md"
    project.write({record: "---\nstatus: accepted\n---\n# Use one queue\n", task: "# Add the queue\n"})
    assert {entry.kind for entry in memory.search(repo, "queue", 8)} == {"record", "task"}
    project.write({record: "# Use one topic\n", task: None})
    assert (titles(repo, "queue"), titles(repo, "topic")) == ([], ["Use one topic"])


def test_a_memory_goes_stale_only_when_the_code_that_it_cites_changes(project, repo):
    project.harness("memory", "add", "Banks round to even", "--cite", "money.py:2", cwd="src")
    untouched = "# note\n" + MONEY.replace("pass", "return 1").replace("(amount):", "( amount ):")
    project.write({"src/money.py": untouched.replace("\n", "\r\n")})
    assert memory.search(repo, "banks", 1)[0].stale == []
    project.write({"src/money.py": MONEY.replace("round(", "int(")})
    assert "STALE, changed since: src/money.py:round_half" in project.harness("memory", "list", "--stale").out
    assert "STALE" in catalogue.relevant(repo, "", ["src/**"])
    project.harness("memory", "confirm", "banks")
    assert memory.search(repo, "banks", 1)[0].stale == []
    project.write({"src/money.py": None})
    assert memory.search(repo, "banks", 1)[0].stale == ["src/money.py:round_half"]


def test_a_path_in_the_text_is_cited_and_one_that_is_not_there_is_refused(project, repo):
    assert list(memory.add(repo, memory.Note("See src/money.py, not gone.py.")).cites) == ["src/money.py"]
    for cite in ("src/gone.py", "src/money.py:gone", "../.."):
        project.harness("memory", "add", "Something", "--cite", cite, code=2)
    assert len(memory.listed(repo)) == 1


def test_a_secret_is_refused_and_not_repeated(project):
    token = "ghp_" + "x7Kq9Zr2Lm4Vn8Bc1Ds6Fg3Hj5Tw0Ya2Ue7I"
    ran = project.harness("memory", "add", "Deploys", "--why", f"It takes {token}", code=1)
    assert "secret" in ran.err
    assert not any(token in file.read_text(errors="replace") for file in project.path.glob(".harness/*/*.*"))
    assert token not in ran.text


def test_a_duplicate_is_refused_with_a_command_that_replaces_it(project, repo):
    memory.add(repo, memory.Note("Run the migrations before seeding"))
    refusal = project.harness("memory", "add", "run migrations before seeding!", "--json", code=1)
    project.harness(*shlex.split(refusal.findings["memory-duplicate"]["fix"])[1:])
    assert [entry.title for entry in memory.listed(repo)] == ["run migrations before seeding!"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "Never cache the signed price list between two requests",
            "Cache the signed price list between two requests",
        ),
        ("The upload times out after 30 seconds", "The upload times out after 60 seconds"),
        ("Prefer tabs over spaces", "Prefer spaces over tabs"),
    ],
)
def test_a_look_alike_that_says_something_else_is_kept(repo, first, second):
    kept, other, again = memory.add_all(repo, [memory.Note(first), memory.Note(second), memory.Note(first)])
    assert kept.id != other.id
    assert isinstance(again, HarnessError)


def test_a_file_saved_on_windows_reads_the_same_and_a_broken_one_is_named(project, repo):
    entry = memory.add(repo, memory.Note("Use UTC\nAlways.", "convention", cites=["src/money.py"]))
    project.write({entry.path: "\ufeff\r\n" + project.read(entry.path).replace("\n", "\r\n")})
    assert memory.listed(repo) == [entry]
    project.write({".harness/memory/next.md": "+++\nversion = 2\n+++\n# Use UTC\n"})
    assert ".harness/memory/next.md:2: `version = 2` is unknown" in project.harness("memory", "list").out
    assert titles(repo, "utc") == ["Use UTC"]


def test_a_record_that_links_out_of_the_repository_is_not_read(project, repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "diary.md").write_text("# Private diary\n")
    (project.path / "adr").symlink_to(tmp_path / "outside")
    assert titles(repo, "diary") == []


def test_a_damaged_cache_rebuilds_itself(project, repo):
    memory.add(repo, memory.Note("Use UTC"))
    project.write({".harness/cache/memory.sqlite": b"not a database" * 500})
    assert titles(repo, "utc") == ["Use UTC"]


def test_only_what_bears_on_a_task_reaches_its_prompt_and_within_the_budget(project, repo):
    assert catalogue.relevant(repo, "Round invoices", ["src/**"]) == ""
    assert not (project.path / ".harness/cache").exists()
    memory.add(repo, memory.Note("Floats drift", cites=["src/money.py"]))
    memory.add_all(repo, [memory.Note("Invoices are rounded last"), memory.Note("Invoices go by mail")])
    text = catalogue.relevant(repo, "Round the invoice", ["src/**"])
    assert catalogue.AUTHORITY in text
    assert ("Floats drift" in text, "rounded last" in text, "by mail" in text) == (True, True, False)
    assert "Floats" not in catalogue.relevant(repo, "Round the invoice", ["docs/**"])
    for budget in range(0, 400, 23):
        assert len(catalogue.relevant(repo, "Round the invoice", ["src/**"], budget).encode()) <= budget


@pytest.mark.parametrize(
    "again", [[], ["--why", "leak"], ["--why", "other"], ["--why", "leak", "--kind", "bug"]]
)
def test_saying_it_again_neither_doubles_nor_overwrites_a_memory(project, repo, again):
    first = memory.add(repo, memory.Note("Keep ids opaque", "decision", "leak", ["src/money.py:other"]))
    refusal = project.harness("memory", "add", "Keep ids opaque", *again, "--json", code=1)
    assert memory.listed(repo) == [first]
    project.harness(*shlex.split(refusal.findings["memory-duplicate"]["fix"])[1:])
    (kept,) = memory.listed(repo)
    assert (kept.kind, kept.cites) == ("bug" if "bug" in again else "decision", first.cites)


def test_renewing_or_replacing_a_memory_keeps_its_kind(project, repo):
    first = memory.add(repo, memory.Note("Keep ids opaque", "decision"))
    for words in (["Keep ids opaque", "--cite", "src/money.py"], ["Hide ids", "--replaces", first.id]):
        project.harness("memory", "add", *words)
        assert [(each.id, each.kind) for each in memory.listed(repo)] == [(first.id, "decision")]


@pytest.mark.parametrize("cite", ["money.py::round_half", "money.py#round_half", "../src/money.py:2"])
def test_a_citation_is_read_as_editors_and_test_runners_write_it(project, repo, cite):
    added = project.harness("memory", "add", "Round late", "--cite", cite, "--json", cwd="src").json
    assert list(added["cites"]) == ["src/money.py:round_half"]


def test_the_fix_for_a_repeated_memory_works_when_it_starts_like_an_option(project):
    project.harness("memory", "add", "--", "-x is never passed")
    refused = project.harness("memory", "add", "--json", "--", "-x is never passed", code=1).json
    project.harness(*shlex.split(refused["findings"][0]["fix"])[1:])


@pytest.mark.parametrize("suffix", ["md", "mdx", "rst", "adoc"])
def test_a_decision_record_is_found_in_any_format_that_counts_as_one(project, repo, suffix):
    project.write({f"docs/adr/0001.{suffix}": "Use one queue\n\nOrders must not overtake.\n"})
    assert titles(repo, "overtake") == ["Use one queue"]


def test_the_fix_for_a_repeated_memory_works_when_two_branches_have_added_it(project):
    first = project.harness("memory", "add", "Money is cents", "--json").json["path"]
    project.write({".harness/memory/merged.md": project.read(first)})
    refused = project.harness("memory", "add", "Money is cents", "--why", "Drift", "--json", code=1).json
    project.harness(*shlex.split(refused["findings"][0]["fix"])[1:])
    assert "Why: Drift" in project.harness("memory", "search", "cents").out


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Ask first.last@mail.company.io about it", "an e-mail address"),
        ("Call +44 20 7946 0958.", "a phone number"),
        ("Call (202) 555-0143 or write", "a phone number"),
        ("Her mobile is 07700 900123", "a phone number"),
        ("Clone git@forge.dev:team/app.git, as user@example.com", ""),
        ("Pin react@18.2.0 and @types/node; icon@2x.png; postgres://app:pw@db.internal/app", ""),
        ("Since 2027-01-02 10:00:00+0100, 192.168.100.200 allows 4294967296 bytes, up 1.234.567", ""),
    ],
)
def test_personal_data_is_told_from_what_only_looks_like_it(text, kind):
    assert memory.personal_data_in(text) == kind


def test_a_memory_with_personal_data_is_refused(project):
    assert "phone number" in project.harness("memory", "add", "Call +44 20 7946 0958", code=1).err
    assert not (project.path / ".harness/memory").exists()
