"""The repository's template for pull requests."""

import pytest

from harness.git.repo import Repo
from harness.team import forge

CARD = "Task `it`.\n\n### Goal\n- `Round`\n\nHarness-Task: it\n"
TEMPLATE = """\
<!--
# Describe nothing here
-->
## Type of change

- [ ] Bug fix

## Description

<!-- What and why -->

## Checklist

- [ ] I read the guide
"""


@pytest.mark.parametrize(
    ("kind", "paths", "found"),
    [
        ("github", ["docs/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md"], 1),
        ("github", ["Pull_Request_Template.txt", ".gitlab/merge_request_templates/Default.md"], 0),
        ("github", [".github/PULL_REQUEST_TEMPLATE/change.md"], 0),
        ("github", [".github/PULL_REQUEST_TEMPLATE/bug.md", ".github/PULL_REQUEST_TEMPLATE/new.md"], None),
        ("gitlab", [f".gitlab/merge_request_templates/{name}.md" for name in ("Bug", "Default")], 1),
        ("gitlab", [".github/pull_request_template.md"], None),
        ("", [".gitlab/merge_request_templates/Change.md"], 0),
    ],
)
def test_the_template_is_the_one_that_the_forge_would_use(make_project, kind, paths, found):
    project = make_project({path: f"\ufeff{path}" for path in paths})
    assert forge.read_template(Repo.at(project.path), "main", kind) == ("" if found is None else paths[found])


def test_the_card_goes_under_the_heading_that_asks_for_it():
    body = forge.fill_template(TEMPLATE.replace("\n", "\r\n"), CARD)
    assert body.index("What and why") < body.index("`Round`") < body.index("## Checklist")
    assert [line for line in TEMPLATE.splitlines() if line not in body.splitlines()] == []
    assert body.endswith("I read the guide\n\nHarness-Task: it\n")


def test_with_no_such_heading_the_card_comes_first():
    body = forge.fill_template("- [ ] Tested\n", CARD)
    assert body.index("`Round`") < body.index("Tested")


def test_with_no_template_the_card_is_the_body():
    assert forge.fill_template("", CARD, "An earlier card") == CARD


def test_an_update_keeps_what_people_wrote():
    edited = forge.fill_template(TEMPLATE, CARD).replace("[ ] Bug", "[x] Bug") + "Reviewed-by: Ann\n"
    updated = forge.fill_template(TEMPLATE, CARD.replace("Round", "Floor"), edited.replace("\n", "\r\n"))
    assert sorted(updated.splitlines()) == sorted(edited.replace("Round", "Floor").splitlines())
    assert forge.fill_template(TEMPLATE, CARD.replace("Round", "Floor"), updated) == updated
