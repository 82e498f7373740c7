"""Makes state.tar.xz and shown.json with the commands of release 0.1.0.

Run it from the repository's root, in a clone with the whole history, on Linux or macOS:

    PYTHONPATH=tests python -m released.make_state
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from released import state
from support.project import Project

COMMIT = "6b9689d"
CONFIG = state.HERE / "config.toml"
AGENT = """\
import os, pathlib
if os.environ["HARNESS_ROLE"] == "implementer":
    with pathlib.Path("shop/labels.txt").open("a") as labels:
        labels.write("wrong\\n")
else:
    print('{"verdict": "approve", "summary": "It does what was asked.", "findings": []}')
"""
BLUEPRINT = """\
name: release
goal: Ship release tooling that is tested
work_units: [Changelog parsing]
agents:
  - {name: builder, role: implementer, purpose: Builds parser changes, duties: [Update the golden file last]}
skills:
  - {name: golden, purpose: Refresh the golden file, steps: [Run the report]}
verification: [Compare with the golden file]
"""
# git calls this around each move of a ref. It ends the finish at one stage of the move of the target.
CUT = """\
#!/bin/sh
if [ "$1" = {stage} ] && grep -q refs/heads/main; then kill -9 "$FINISH"; exit 1; fi
"""


def unit_test(module, claim):
    head = f"import unittest\n\nfrom shop import {module}\n\n\nclass Test(unittest.TestCase):\n"
    return f"{head}    def test_it(self):\n        self.assertTrue({module}.{claim})\n"


FILES = state.OWN_FILES | {
    ".gitignore": "__pycache__/\n",
    "README.md": "A shop\n",
    "agent.py": AGENT,
    "shop/__init__.py": "",
    "shop/money.py": "def cents(tenths):\n    return (tenths + 5) // 10\n",
    "shop/cart.py": "from shop.money import cents\n\n\ndef total(lines):\n    return cents(sum(lines))\n",
    "test_money.py": unit_test("money", "cents(25) == 3"),
    "test_cart.py": unit_test("cart", "total([8, 8]) == 2"),
    "docs/money.md": "# Money\n\n- Amounts are whole cents.\n",
    "prompts/answer.txt": "30 days\n",
    "cases/golden/returns.json": '{"input": "How long?", "match": "contains", "expected": "30 days"}\n',
}


class Checkout(Project):
    """Runs the `harness` on the PATH, and notes the fields of each answer."""

    def __init__(self, path, fields=None):
        super().__init__(path)
        self.fields = {} if fields is None else fields

    def ask(self, *arguments, **options):
        answer = self.run("harness", *arguments, "--json", **options).json
        name = " ".join(arguments[: 2 if arguments[0] in state.GROUPS else 1])
        self.fields[name] = sorted({*self.fields.get(name, ()), *answer})
        return answer

    def approved(self, title, *flags):
        task = self.ask("plan", title, *flags)["id"]
        self.ask("approve", task)
        return task

    def in_worktree(self, title, *flags):
        started = self.ask("start", self.approved(title, *flags), "--worktree")
        return Checkout(started["worktree"], self.fields)

    def waive(self, kind):
        [finding] = [each for each in self.ask("check", code=None)["findings"] if each["id"].startswith(kind)]
        self.ask("waive", finding["id"], "--reason", f"The {kind} finding is as we want it")


def adopt(root):
    shop = Checkout.create(root / "shop", FILES, "trunk")
    shop.write({".harness/config.toml": CONFIG.read_text()})
    hosts = [word for host in state.HOOK_FILES for word in ("--host", host)]
    shop.ask("init", *hosts, "--host", "opencode", "--host", "pi", "--ci", "--ci-workers", "--commit")
    shop.ask("init", "--global", "--format-on-edit", "advise")
    for finding in shop.ask("security", "scan")["findings"]:
        shop.ask("security", "accept", finding["id"], "--reason", "Our own hook")
    shop.ask("capability", "add", "cart", "--path", "shop/cart.py", "--promise", "It rounds once, by money.")
    why = ["--kind", "decision", "--why", "Floats drift", "--cite", "shop/cart.py:total"]
    shop.ask("memory", "add", "Money is whole cents", *why)
    shop.ask("eval", "--accept")
    shop.commit("Describe the shop")
    return shop


def interview(shop):
    shop.ask("interview", "start", "--architect", "A team for releases")
    shop.ask("interview", "draft", "--force", "Enough to begin", stdin=BLUEPRINT)
    shop.ask("scaffold", "release")
    shop.ask("interview", "start", "Add gift cards")
    shop.ask("interview", "answer", "Buyers", "--question", "Who uses them?", "--score", "goal=0.7")
    shop.ask("interview", "fact", "Totals are in one place", "--source", "shop/cart.py")
    shop.ask("interview", "ask", "Do they expire?")
    shop.commit("Design the team")


def end_tasks(shop):
    shop.ask("start", shop.approved("Finished", "--scope", "shop/name.txt", "--check", "ls shop/name.txt"))
    shop.write({"shop/name.txt": "Shop\n"})
    shop.ask("note", "--decision", "The name is plain text")
    shop.ask("finish")
    task = shop.approved("Abandoned", "--scope", "shop/old.txt", "--check", "ls shop/old.txt")
    shop.ask("abandon", task, "--reason", "Nobody wants it")


def begin_tasks(shop):
    check = 'python -c "from shop.money import cents; assert cents(25) == 2"'
    scope = ["--scope", "shop/money.py", "--scope", "test_money.py"]
    work = shop.in_worktree("Reviewed", *scope, "--check", check, "--level", "standard", "--goal", "Be fair")
    work.write({"shop/money.py": "def cents(tenths):\n    return round(tenths / 10)\n"})
    work.write({"test_money.py": unit_test("money", "cents(25) == 2")})
    work.waive("replay")
    work.ask("review", "--agent", "mine")
    work.ask("check")

    flags = ["--scope", "shop/tax/**", "--check", "ls shop/tax/rates.txt", "--rollback", "Revert it"]
    work = shop.in_worktree("Lowered", *flags)
    work.write({"shop/tax/rates.txt": "19\n"})
    work.ask("check", code=None)
    work.ask("waive", "level", "--to", "basic", "--reason", "It is only a table")
    work.ask("check")

    task = shop.approved("Halted", "--scope", "shop/labels.txt", "--check", "grep -qx right shop/labels.txt")
    shop.ask("run", task, code=1)

    task = shop.approved("Approved", "--scope", "shop/hours.txt", "--check", "ls shop/hours.txt")
    shop.ask("seed", task)
    task = shop.approved("Revised", "--scope", "shop/map.txt", "--check", "ls shop/map.txt")
    shop.ask("amend", task, "--scope", "docs/map.md")
    words = ["--goal", "Sell more", "--constraint", "No new package", "--non-goal", "Coupons"]
    shop.ask("plan", "Draft", "--scope", "shop/**", "--check", "ls shop/sale.txt", *words, "--size", "data=1")

    flags = ["--scope", "shop/sign.txt", "--check", "ls shop/sign.txt", "--criterion", "It reads well"]
    shop.ask("start", shop.approved("Here", *flags))
    shop.write({"shop/sign.txt": "Closed\n"})
    shop.ask("snapshot", "The first sign")
    shop.write({"shop/sign.txt": "Open\n", "stray.txt": "Outside the scope\n"})
    for kind in ("decision", "blocker", "resolved", "next"):
        shop.ask("note", f"--{kind}", f"A note of the kind {kind}")
    shop.waive("scope")
    shop.ask("review", "--accept", "--reason", "I read the sign")
    shop.ask("check")
    for event in (state.session_start(shop), state.edit(shop, "README.md")):
        shop.run("harness-hook", "claude", stdin=json.dumps(event))


def cut_finish(root, stage):
    project = Checkout.create(root / f"cut-{stage}", {".harness/config.toml": "version = 1\n"})
    project.ask("start", project.approved("Cut", "--scope", "work.txt", "--check", "ls work.txt"))
    project.write({"work.txt": "Work\n", ".git/hooks/reference-transaction": CUT.format(stage=stage)})
    hook = project.path / ".git/hooks/reference-transaction"
    hook.chmod(0o755)
    project.run("sh", "-c", "FINISH=$$ exec harness finish", code=-9)
    hook.unlink()
    assert (project.path / ".git/harness/finish.json").exists()


def ship(root, fields):
    """One task is shipped and waits for its merge. Another is finished and not yet pushed."""
    team = Checkout.create(root / "team", {".harness/config.toml": 'version = 1\nland = "pr"\n'})
    team.fields = fields
    team.git("init", "--quiet", "--bare", "--template=", "--initial-branch", "main", "../remote.git")
    team.git("remote", "add", "origin", root / "remote.git")
    team.git("push", "--quiet", "--set-upstream", "origin", "main")
    for name, command in (("shipped", "ship"), ("unsent", "finish")):
        work = team.in_worktree(name, "--scope", name, "--check", f"ls {name}")
        work.write({name: "Work\n"})
        work.ask(command)
    work.ask("verify", "--base", "origin/main")


def use_the_rest(root, fields):
    """Only for the fields of their answers."""
    story = {"id": "US-1", "title": "Greet", "acceptanceCriteria": ["It greets"], "priority": 1}
    project = Checkout.create(root / "rest", {"prd.json": json.dumps({"userStories": [story]})})
    project.fields = fields
    project.ask("init", "--commit")
    project.ask("start", project.approved("Rest", "--scope", "work.txt", "--check", "ls work.txt"))
    project.write({"stray.txt": ""})
    project.ask("memory", "add", "Tests need no network", "--kind", "convention")
    for command in (
        "restore",
        "sync",
        "next",
        "next --stuck Locked",
        "resume",
        "snapshot",
        "rollback --yes",
        "memory confirm tests",
        "memory forget tests",
        "interview start Coupons",
        "interview form",
        "interview drop",
        "graph index",
        "import",
        "report",
        "completion zsh",
        "new --list",
        "doctor",
        "update",
        "uninstall",
    ):
        project.ask(*command.split(), code=3 if "--stuck" in command else 0)
    shutil.rmtree(project.path)


def documented(reference):
    """The flags of each command, and the config's keys."""
    pages = re.findall(r"(?ms)^### harness (.+?)$.*?^Options:$(.*?)^```", reference)
    flags = {
        name: re.findall(r"--?[\w-]+", " ".join(re.findall(r"(?m)^  (-[\w-]+(?:(?:,| /) -[\w-]+)*)", text)))
        for name, text in pages
    }
    return {"flags": flags, "keys": re.findall(r"(?m)^\| `(.+?)` \|", reference)}


def make(root):
    """Fills `root` by the `harness` on the PATH, and gives what that said."""
    shop = adopt(root)
    interview(shop)
    end_tasks(shop)
    begin_tasks(shop)
    for stage in state.CUTS:
        cut_finish(root, stage)
    ship(root, shop.fields)
    use_the_rest(root, shop.fields)
    tasks = {each["title"]: each["id"] for each in shop.ask("list", "--all")["tasks"]}
    views = {view: shop.ask(*view.format(**tasks).split(), code=None) for view in state.VIEWS}
    return {"tasks": tasks, "views": views, "fields": shop.fields}


def install(folder):
    Project(state.HERE.parent.parent).git("archive", "--output", folder / "source.tar", COMMIT)
    shutil.unpack_archive(folder / "source.tar", folder / "source", filter="data")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run(["uv", "pip", "install", "-qp", folder / "venv", folder / "source"], check=True)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    root, release = Path(state.MADE_IN), Path(f"{state.MADE_IN}-program")
    for folder in (root, release):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    install(release)
    Project(root).write({"home/.gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
    os.environ.clear()
    os.environ.update(HOME=f"{root}/home", PATH=f"{release}/venv/bin{os.pathsep}{os.defpath}", LANG="C.UTF-8")
    os.environ.update(GIT_CONFIG_NOSYSTEM="1", TMPDIR=str(release))
    shown = make(root) | documented((release / "source/docs/reference.md").read_text())
    with tarfile.open(state.ARCHIVE, "w:xz") as archive:
        for folder in sorted(root.iterdir()):
            archive.add(folder, folder.name, filter=anonymous)
    lines = [
        f'"{part}": {{\n' + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in each.items()) + "\n}"
        if isinstance(each, dict)
        else f'"{part}": {json.dumps(each)}'
        for part, each in shown.items()
    ]
    state.SHOWN.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
