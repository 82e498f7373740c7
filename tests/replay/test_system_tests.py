"""Integration and end-to-end gates."""

import pytest

from replay.corpus.python import UNITTEST

FLOW = """\
import unittest
from shop.prices import receipt

class Flow(unittest.TestCase):
    def test_receipt(self):
        self.assertEqual(receipt([1, 2]), "Total: 3")
"""
RECEIPT = 'def receipt(prices):\n    return f"Total: {sum(prices)}"\n'
CODE = UNITTEST.files["shop/prices.py"] + RECEIPT
BREAK = {"shop/prices.py": CODE.replace("Total", "Sum")}
STANDARD = {f"shop/part{number}.py": "" for number in range(4)}


@pytest.fixture
def flow(tmp_path, tally):
    """Makes the shop with a slow gate of this name, whose one test is in a folder of that name."""

    def make(gate):
        project = UNITTEST.but({"shop/prices.py": CODE, f"{gate}/test_flow.py": FLOW}).create(
            tmp_path / "repo"
        )
        line = f'{gate} = "{tally.command}; python -m unittest discover {gate}"\n'
        project.write({".harness/config.toml": project.read(".harness/config.toml") + line})
        project.commit()
        return project

    return make


@pytest.mark.parametrize(("gate", "more"), [("integration", STANDARD), ("e2e", {})])
@pytest.mark.medium
def test_a_loosened_test_waits_for_a_person_at_any_level(flow, gate, more):
    project = flow(gate)
    project.write(BREAK | more | {f"{gate}/test_flow.py": FLOW.replace("Total", "Sum")})
    finding = project.harness("check", "--json", code=3).findings[f"replay:{gate}"]
    assert "test_receipt fails on the new code" in finding["reason"]


@pytest.mark.medium
def test_a_test_that_was_loosened_earlier_still_counts(flow):
    project = flow("e2e")
    project.write({"e2e/test_flow.py": FLOW.replace("assertEqual", "assertTrue")})
    project.commit()
    project.write(BREAK | STANDARD)
    assert "before a recent edit" in project.harness("check", "--full", code=3).text


def test_earlier_edits_of_unit_tests_cost_no_run_of_their_own(flow, tally):
    project = flow("e2e")
    renamed = UNITTEST.files["tests/test_prices.py"].replace("test_total", "test_sum")
    project.write({"tests/test_prices.py": renamed})
    project.commit()
    project.write(STANDARD)
    project.harness("check")
    assert tally.count == 2  # the change and the base


def test_the_product_that_a_gate_starts_is_still_source_but_its_checker_is_not(make_project):
    config = 'version = 1\n[gates]\ne2e-cli = "python app.py | python check.py"\n'
    checker = "assert input() == '1'\n"
    project = make_project({".harness/config.toml": config, "app.py": "print(1)\n", "check.py": checker})
    project.write({"app.py": "print(2)\n", "check.py": checker.replace("1", "2")})
    assert "replay:e2e-cli" in project.harness("check", "--json", code=3).findings


def test_a_gate_without_test_ids_that_is_red_at_the_base_still_blocks_a_new_complaint(gated):
    project = gated({"e2e-web": "! grep -rnH BROKEN src"}, {"src/old.py": "BROKEN\n"})
    project.write({"src/app.py": "BROKEN too\n"})
    finding = project.harness("check", "--json", code=1).findings["gate:e2e-web"]
    assert finding["detail"] == "src/app.py:1:BROKEN too"


def test_a_build_script_may_follow_a_renamed_source_file_while_the_old_tests_still_count(gated):
    build = "mkdir -p dist && cp src/{}.py dist/main.py\n"
    files = {".gitignore": "dist\n", "build.sh": build.format("app"), "e2e/run.sh": "grep 1 dist/main.py\n"}
    project = gated({"build-app": "sh build.sh", "e2e-app": "sh e2e/run.sh"}, files)
    project.write({"src/app.py": None, "src/main.py": "VALUE = 1\n", "build.sh": build.format("main")})
    project.harness("check")
    project.write({"src/main.py": "VALUE = 2\n", "e2e/run.sh": "true\n"})
    assert "replay:e2e-app" in project.harness("check", "--json", code=3).findings


def test_tests_that_all_skip_without_their_database_are_a_notice(flow):
    project = flow("integration")
    project.write({"integration/test_flow.py": FLOW.replace("class", "@unittest.skip('no database')\nclass")})
    project.commit()
    project.write(STANDARD)
    assert "integration ran no tests, as at the base" in project.harness("check").text


def test_a_gates_first_test_needs_no_person(flow):
    project = flow("e2e")
    project.write({"e2e/test_flow.py": None, "e2e/README.md": ""})
    project.commit()
    project.write({"e2e/test_flow.py": FLOW})
    assert "could not check the gate e2e" in project.harness("check").text
