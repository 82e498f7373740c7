CLEAR = dict.fromkeys(("goal", "constraints", "criteria", "context"), "0.8")
ARCHITECT_CLEAR = dict.fromkeys(
    ("domain", "work_units", "team_topology", "verification", "operating_style"), "0.8"
)

SPEC = """\
# Release checklist

Level: basic

## Goal
Maintainers get a checklist before each tag.

## Non-goals
- Publishing

## Entities
- Item: text, done

## Scope
- `src/**`

## Stories

### S1: List the items
- The items are listed. Check: `git grep --untracked -q ITEMS src`
"""

BLUEPRINT = """\
name: release
goal: Ship release tooling that is tested
work_units:
  - Changelog parsing
agents:
  - name: builder
    role: implementer
    purpose: Builds parser changes
    duties:
      - Update the golden file last
  - name: checker
    role: qa
    purpose: Compares reports
    duties:
      - Diff the report with the golden file
skills:
  - name: golden
    purpose: Refresh the golden file
    steps:
      - Run the report
verification:
  - Compare with the golden file
style:
  - Ask before changing flags
"""


def score_flags(scores):
    return [word for name, value in scores.items() for word in ("--score", f"{name}={value}")]


def answer(project, text="An answer", question="A question?", code=0, **scores):
    asked = ["--question", question] if question else []
    return project.harness(
        "interview", "answer", text, *asked, *score_flags(scores), "--json", code=code
    ).json
