import shlex

from harness import config
from harness.context import contracts
from harness.git.repo import Repo


def test_a_proposal_is_a_command_that_adds_the_capability(divided):
    before = "# mine\n" + divided.read(".harness/config.toml")
    divided.write({".harness/config.toml": before})
    (proposal,) = divided.harness("capability", "propose").out.splitlines()
    options = ("--check", "exit 0", "--promise", "Nothing is sent twice.")
    divided.harness(*shlex.split(proposal, comments=True)[1:], *options)
    assert divided.read(".harness/config.toml").startswith(before)
    assert divided.harness("capability", "list", "--json").json["capabilities"]["mail"] == {
        "paths": ["src/mail/**"],
        "contract": "docs/capabilities/mail.md",
        "checks": ["exit 0"],
    }
    divided.harness("capability", "check")
    assert divided.harness("capability", "propose", "--json").json == {"proposals": []}


def test_a_name_or_contract_that_leads_elsewhere_is_refused(divided):
    for arguments in (["../up"], ["billing"], ["mail", "--contract", "../outside.md"]):
        divided.harness("capability", "add", *arguments, "--path", "src/mail", code=2)
    assert divided.git("status", "--porcelain") == ""
    assert not (divided.path.parent / "outside.md").exists()


def test_check_names_each_thing_that_is_wrong(divided):
    divided.harness("capability", "add", "mail", "--path", "src/post/**", "--check", "echo broken && exit 3")
    divided.write({"docs/billing.md": "See billing/invoice.py:total and src/billing/gone.py. " + "x " * 800})
    text = divided.harness("capability", "check", code=1).err
    for problem in (
        "no file matches `src/post/**`",
        "still empty",
        "exited with 3",
        "    broken",
        "1,653 bytes",
    ):
        assert problem in text
    assert "cites `src/billing/gone.py`" in text
    assert "invoice.py" not in text


def test_checks_join_the_gates_only_of_a_change_that_touches_the_capability(project):
    table = 'version = 1\n[capabilities.shelf]\npaths = ["src/shelf"]\nchecks = ["exit 1", "exit 2"]\n'
    project.write({".harness/config.toml": table})
    project.commit()
    project.write({"src/shelf_old.py": ""})
    project.harness("check")
    project.write({"src/shelf/x.py": ""})
    found = project.harness("check", "--json", code=3).findings
    assert list(found) == ["gate:capability.shelf", "gate:capability.shelf.2"]


def test_a_contract_that_links_out_of_the_repository_is_not_read(divided, tmp_path):
    repo = Repo.at(divided.path)
    (contract,) = contracts.contracts_of(repo, config.in_work_tree(repo))
    assert contract.text == "Capability `billing` (docs/billing.md):\n- Amounts are whole cents."
    (tmp_path / "private.md").write_text("Private")
    divided.write({"docs/billing.md": None})
    (divided.path / "docs/billing.md").symlink_to(tmp_path / "private.md")
    assert contracts.contracts_of(repo, config.in_work_tree(repo)) == []


def test_context_gives_what_applies_in_the_order_of_authority_and_within_the_budget(divided):
    divided.write(
        {"AGENTS.md": "Rules", "src/auth/AGENTS.md": "", "docs/tax.md": "In src/billing/invoice.py"}
    )
    divided.harness("memory", "add", "Tax is added last", "--cite", "src/billing")
    text = divided.harness("context", "invoice.py", cwd="src/billing").out
    parts = (
        "apply: AGENTS.md\n",
        "whole cents",
        "docs/tax.md",
        "added last",
        "test_invoice.py",
        "defines total\n",
    )
    assert sorted(parts, key=text.index) == list(parts)
    short = divided.harness("context", "src/billing", "--budget", "300", "--json").json
    assert len(short["text"].encode()) <= 300
    assert short["left_out"] and "whole cents" in short["text"]
    assert "whole cents" not in divided.harness("context", "src/auth/new.py").out


def test_architecture_draws_the_real_imports(divided):
    divided.write({"src/billing/test_it.py": "import auth.login\n"})
    assert divided.harness("architecture").out.splitlines() == [
        "flowchart LR",
        '    c0["billing"]',
        '    c1["auth"]',
        "    c1 -->|1| c0",
    ]
    divided.write({".harness/config.toml": "version = 1\n[capabilities.'a\"] --> b']\npaths = ['src']\n"})
    assert 'c0["a#34;#93; --#62; b"]' in divided.harness("architecture").out


def test_adding_tidies_a_path_and_says_what_is_left_to_do(divided):
    added = divided.harness("capability", "add", "mail", "--path", "./src/mail/", "--path", "post/**").out
    assert "no file matches `post/**`" in added and "src/mail" not in added
    assert "still empty" in added and "still empty" in divided.harness("capability", "check", code=1).text
    divided.harness("capability", "add", "up", "--path", "../**", code=2)
    divided.write(
        {".harness/config.toml": divided.read(".harness/config.toml").replace('"post/', '"./post/')}
    )
    assert "can match no file" in divided.harness("capability", "list", code=2).err


def test_a_file_of_gits_own_is_no_contract(divided):
    divided.harness("capability", "add", "mail", "--path", "src", "--contract", ".git/config", code=2)
    settings = divided.read(".harness/config.toml")
    divided.write({".harness/config.toml": settings.replace("docs/billing.md", ".git/config")})
    assert "[core]" not in divided.harness("context", "src/billing").out


def test_an_empty_value_or_a_folder_for_a_contract_is_refused(divided):
    for option in (("--path", ""), ("--check", " "), ("--contract", "docs"), ("--contract", ".")):
        divided.harness("capability", "add", "mail", "--path", "src/mail", *option, code=2)
    assert divided.git("status", "--porcelain") == ""


def test_a_path_is_stored_from_the_root_with_slashes(divided):
    paths = ("--path", str(divided.path / "src/mail"), "--path", ".\\src\\mail\\*.py")
    divided.harness("capability", "add", "mail", *paths)
    stored = divided.harness("capability", "list", "--json").json["capabilities"]
    assert stored["mail"]["paths"] == ["src/mail", "src/mail/*.py"]


def test_each_proposal_can_be_added_whatever_its_folder_is_called(project):
    project.write({f"{folder}/{name}.py": "" for folder in ("a.b", "a-b", "a b", "+++") for name in "xy"})
    for proposal in project.harness("capability", "propose").out.splitlines():
        project.harness(*shlex.split(proposal, comments=True)[1:])
    assert len(project.harness("capability", "list", "--json").json["capabilities"]) == 4
