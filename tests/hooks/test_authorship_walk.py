"""With no task, an uncommitted edit stays whose it was, whatever either party then does with git."""

import random
import time

import pytest

from support.events import Session

FILES = [f"src/{name}.py" for name in "abc"]
TEXT = "UPSTREAM = 0\n{0}PERSON = 0\n{0}AGENT = 0\n".format("# apart\n" * 4)


class Walk:
    def __init__(self, project, seed):
        self.project, self.session, self.random = project, Session(project), random.Random(seed)
        self.agents, self.count = set(), 0
        project.write(dict.fromkeys(FILES, TEXT))
        project.commit()
        project.git("worktree", "add", "--quiet", "--detach", "../upstream")

    def edited(self, name, folder="."):
        self.count += 1
        path = self.random.choice(FILES)
        lines = self.project.read(f"{folder}/{path}").splitlines(keepends=True)
        return path, "".join(f"{name} = {self.count}\n" if each.startswith(name) else each for each in lines)

    def pull(self):
        """Makes a commit upstream, and gives a command that brings it in."""
        self.project.run("git checkout -q --detach main", cwd="../upstream")
        path, text = self.edited("UPSTREAM", "../upstream")
        self.project.write({f"../upstream/{path}": text})
        self.project.run(
            "git commit -qam Up && git update-ref refs/remotes/origin/main HEAD", cwd="../upstream"
        )
        return f"git {self.random.choice(['merge', 'rebase'])} -q --autostash origin/main"

    def person_acts(self):
        step = self.random.choice(["edit", "edit and stash", "pull", "stash", "commit", "rest"])
        if step.startswith("edit"):
            self.project.write(dict([self.edited("PERSON")]))
        if step == "edit and stash":
            self.project.git("stash")
            time.sleep(0.02)
            self.session.prompt("Pop my stash")
            self.session.shell("git stash pop")
            self.session.hold()
            self.session.hold()
        elif step == "pull":
            self.project.run(self.pull())
        elif step == "stash" and self.project.git("diff", "--name-only"):
            self.project.git("stash")
            if self.random.random() < 0.5:
                self.project.run(self.pull())
            self.session.prompt("A question")
            self.session.shell()
            self.session.hold()
            self.project.git("stash", "pop")
        elif step == "commit":
            self.project.git("commit", "--quiet", "--all", "--allow-empty", "--message", "Mine")
            self.agents.clear()
        return step

    def agent_acts(self):
        step = self.random.choice(["edit", "edit", "pull", "stash"])
        if step == "edit":
            path, text = self.edited("AGENT")
            self.session.edit(path, text)
            self.agents.add(path)
        else:
            self.session.shell(self.pull() if step == "pull" else "git stash -q && git stash pop -q")
        return step


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=pytest.mark.slow if n else pytest.mark.medium) for n in range(12)]
)
def test_the_agent_answers_for_just_its_own_lines(project, seed):
    walk, steps = Walk(project, seed), []
    for _ in range(8):
        steps.append(f"person: {walk.person_acts()}")
        time.sleep(0.02)  # the clock that stamps files is coarse
        walk.session.prompt("Go on")
        steps.append(f"agent: {walk.agent_acts()}")
        card = project.harness("review", "--card", "--json", code=None).json.get("card", {})
        assert card.get("Changed", []) == [f"{path} +1 -1" for path in sorted(walk.agents)], " ".join(steps)
        replies = [walk.session.send("Stop") for _ in range(2)]
        assert "undone" not in str(replies), steps
