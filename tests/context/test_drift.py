import shlex

import pytest

from harness import config
from harness.checks import drift
from harness.done.work import Work
from harness.git import trees, worktree
from harness.git.repo import Repo

INVOICE = "src/billing/invoice.py"
NEW_IMPORT = {"src/billing/pay.py": "def pay():\n    from auth import login\n"}


def inspect(project):
    repo = Repo.at(project.path)
    change = trees.compare(repo, project.git("rev-parse", "HEAD"), worktree.snapshot(repo))
    return drift.check(Work(repo=repo, config=config.at(repo, "HEAD"), change=change))


def follow(project, finding):
    project.harness(*shlex.split(finding.fix)[1:])


def test_a_new_dependency_asks_for_a_decision_and_the_named_command_gives_it(divided):
    divided.write(NEW_IMPORT)
    (finding,) = inspect(divided).findings
    assert (finding.id, finding.detail) == (
        "drift:billing:auth",
        "src/billing/pay.py:2 imports src/auth/login.py",
    )
    follow(divided, finding)
    outcome = inspect(divided)
    assert not outcome.findings
    assert ".harness/memory/billing-depends-on-auth" in outcome.notices[0]


@pytest.mark.parametrize(
    ("path", "text", "clears"),
    [
        ("docs/billing.md", "- May use auth.\n", True),
        ("docs/adr/0002.md", "# Billing asks auth for the payer\n", True),
        ("docs/billing.md", "- The author is unknown.\n", False),
        ("docs/adr/0002.md", "# Use one queue\n", False),
    ],
)
def test_only_a_document_that_speaks_of_the_dependency_clears_it(divided, path, text, clears):
    divided.write(NEW_IMPORT | {path: text})
    assert bool(inspect(divided).findings) != clears


@pytest.mark.parametrize(
    "files",
    [
        {"src/auth/logout.py": "import billing.invoice\n"},
        {"src/auth/login.py": None, "src/auth/moved.py": "from billing.invoice import total\n"},
        {"src/billing/test_pay.py": "import auth.login\n"},
        {"src/billing/pay.py": "import mail.send, json\n'import auth'\n"},
    ],
)
def test_a_dependency_that_was_there_or_is_none_asks_nothing(divided, files):
    divided.write(files)
    assert not inspect(divided).findings


BODY, SIGNATURE, RENAME = ("sum(", "max("), ("(lines):", "(lines, tax):"), ("def total", "def amount")
LAYOUT, PRIVATE = ("    return sum(lines)", "    # why\n    return sum(\n lines,\n)"), ("_tax", "_levy")


@pytest.mark.parametrize(
    ("document", "text", "edit", "asks"),
    [
        ("docs/tax.md", f"`{INVOICE}:total` adds up.", BODY, True),
        ("docs/tax.md", f"[total](../{INVOICE}#total)", BODY, True),
        ("docs/tax.md", f"`{INVOICE}:total` adds up.", LAYOUT, False),
        ("docs/tax.md", f"`{INVOICE}:total` adds up.", PRIVATE, False),
        ("README.md", f"See {INVOICE}.", BODY, False),
        ("README.md", f"See {INVOICE}.", None, True),
        ("README.md", "Call `total()` of billing/invoice.py.", RENAME, True),
        ("README.md", "Call `total()` of billing/invoice.py.", BODY, False),
        ("README.md", "Write your own invoice.py, or other/invoice.py.", None, False),
        ("docs/architecture.md", f"{INVOICE} holds the sums.", SIGNATURE, True),
        ("docs/architecture.md", f"{INVOICE} holds the sums.", PRIVATE, False),
        ("CHANGELOG.md", f"Added `{INVOICE}:total`.", None, False),
    ],
)
def test_a_document_is_asked_about_only_when_it_may_be_wrong(divided, document, text, edit, asks):
    divided.write({document: text})
    divided.commit()
    divided.write({INVOICE: edit and divided.read(INVOICE).replace(*edit)})
    assert [finding.id for finding in inspect(divided).findings] == [f"drift:{document}"] * asks


def test_only_a_document_that_is_named_for_history_as_a_whole_is_spared(divided):
    past = [
        "CHANGES.rst",
        "HISTORY.md",
        "NEWS.md",
        "UPGRADING.md",
        "RELEASE_NOTES.md",
        "pkg/ChangeLog.md",
        "CHANGELOG-1.x.md",
        "CHANGELOG.zh-CN.md",
        ".changeset/tidy-owls.md",
        "changelog.d/12.md",
        "docs/releases/1.2.md",
        "docs/whats-new.md",
        "docs/migration-guide.md",
        "docs/migrating-to-v2.md",
        "docs/upgrade-from-1.md",
        "docs/release-2.0.md",
        "docs/v2-migration.md",
        "docs/breaking-changes.md",
        "site/blog/launch.md",
        "docs/archive/plan.md",
    ]
    present = [
        "docs/change-password.md",
        "docs/newsletter.md",
        "docs/migrations.md",
        "docs/news-feed.md",
        "docs/order-history.md",
        "docs/history-api.md",
        "docs/release-process.md",
        "docs/upgrade-plan.md",
        "docs/archiver.md",
        "docs/my-blog/api.md",
        "docs/change-detection/api.md",
        "docs/migrator.md",
        "docs/track-changes.md",
        "docs/release.md",
    ]
    divided.write(dict.fromkeys(past + present, f"See {INVOICE}."))
    divided.commit()
    divided.write({INVOICE: None})
    assert {finding.id for finding in inspect(divided).findings} == {f"drift:{path}" for path in present}


@pytest.mark.slow
def test_an_update_or_a_fresh_decision_clears_a_cited_change_each_time(divided):
    text = f"`{INVOICE}:total` adds up.\n"
    divided.write({"docs/tax.md": text})
    for edit in (BODY, SIGNATURE):
        divided.commit()
        divided.write({INVOICE: divided.read(INVOICE).replace(*edit), "docs/tax.md": f"{text}\n\n"})
        (finding,) = inspect(divided).findings
        follow(divided, finding)
        assert not inspect(divided).findings
    divided.commit()
    divided.write({INVOICE: None, "docs/tax.md": "Nothing adds up.\n"})
    assert not inspect(divided).findings
