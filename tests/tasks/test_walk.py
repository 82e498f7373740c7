"""A seeded random walk of edits, git operations, harness commands and kills.

Whatever the user writes holds a unique mark. Around each command and each `Fix:` the walk holds that no mark
goes out of reach, that nothing lands or is pushed that `status` did not list, and that fixes never circle.
Tasks begin on the target, on a feature branch or on each other, and a forge squashes what was shipped.
WALK_SEEDS=FIRST-LAST chooses the long walk's seeds, and WALK_PROGRAM another installation's `harness`.
"""

import os
import random
import re
import shlex
import shutil
import sys
from itertools import count
from pathlib import Path

import pytest

from support import kills
from support.project import BIN, Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the kills need a POSIX shell")

PROGRAM = Path(os.environ.get("WALK_PROGRAM", BIN / "harness"))
FIRST, LAST = map(int, os.environ.get("WALK_SEEDS", "1-30").split("-"))
MARK = re.compile(rb"mark-\d+-")
IN_SCOPE = ["src/a.txt", "src/b.txt", "src/logo.bin", "src/new.txt", "src/part", "src/part/inner.txt"]
OUTSIDE = ["README.md", "notes.txt", "conf"]
IGNORED = ["my.local", "data/rows.csv", "src/lib/code.txt", "src/part/db.local", "conf/db.local"]
FILES = {
    ".harness/config.toml": 'version = 1\ntarget = "main"\nsource = ["app/**"]\n',
    ".gitignore": "*.local\ndata/\nlib/\n",
    **dict.fromkeys(["README.md", "conf", "src/a.txt", "src/b.txt", "src/part"], "Text\n"),
    "src/logo.bin": "\0",
}
MOST_FIXES = 10


class Walk:
    def __init__(self, project, seed):
        self.main, self.top = project, project.path.parent
        self.chance, self.marks, self.tasks = random.Random(seed), count(), []
        project.git("clone", "--quiet", "--bare", ".", "../origin.git")
        project.git("remote", "add", "origin", "../origin.git")
        project.git("fetch", "--quiet", "origin")
        self.origin = Project(self.top / "origin.git")
        project.git("branch", "feature")

    def take(self, steps):
        moves = {self.edit: 8, self.use_git: 4, self.move_target: 2, self.command: 7, self.begin: 2}
        moves[self.squash] = 1
        for _ in range(steps):
            move = self.chance.choices(list(moves), list(moves.values()))[0] if self.tasks else self.begin
            move()

    # What the user does

    def checkouts(self):
        listed = re.findall(r"(?m)^worktree (.+)", self.main.git("worktree", "list", "--porcelain"))
        return [Project(path) for path in sorted(listed) if Path(path, ".git").exists()]

    def somewhere(self):
        places = self.checkouts()
        weights = [4 if each.git("branch", "--show-current").startswith("harness/") else 1 for each in places]
        return self.chance.choices(places, weights)[0]

    def write(self, place, path):
        """A file takes the place of a folder, and a folder that of a file."""
        print(f"write {place.path.name}/{path}")
        file = place.path / path
        if file.parent.is_file():
            file.parent.unlink()
        shutil.rmtree(file, ignore_errors=True)
        place.write({path: ("\0" if path.endswith(".bin") else "") + f"mark-{next(self.marks)}-\n"})

    def edit(self):
        paths = self.chance.choices([IN_SCOPE, OUTSIDE, IGNORED], [4, 1, 3])[0]
        self.write(self.somewhere(), self.chance.choice(paths))

    def shell(self, place, command):
        print(f"{place.path.name}$ {command}")
        return place.run(command, code=None, env={"GIT_EDITOR": "true"})

    def use_git(self):
        place, path = self.somewhere(), self.chance.choice(["src/a.txt", "src/b.txt", "README.md"])
        name = f"other-{next(self.marks)}"
        command = self.chance.choice(
            [
                "git add src && git commit -qm Mine",
                "git commit -qam Mine",
                "git add src",
                "git stash -q",
                f"git rm -qf {path}",
                f"git update-index --skip-worktree {path} && echo mark-{next(self.marks)}- >> {path}",
                f"git update-index --assume-unchanged {path} && echo mark-{next(self.marks)}- >> {path}",
                f"git worktree add -qb {name} .trees/{name} main"
                f" && echo mark-{next(self.marks)}- > .trees/{name}/my.local",
                "git merge -q --no-edit main",
                "git switch -q main",
                "git switch -q feature",
                "git merge -q --no-edit feature",
                "git push -q origin main",
                "delete the worktree",
            ]
        )
        if command != "delete the worktree":
            self.shell(place, command)
        elif place.path != self.main.path:
            print(f"delete {place.path.name}")
            shutil.rmtree(place.path)

    def move_target(self):
        name = self.chance.choice(["main", "main", "feature"])
        holders = [each for each in self.checkouts() if each.git("branch", "--show-current") == name]
        place = holders[0] if holders else Project(self.top / "aside")
        if not holders:
            self.main.git("worktree", "add", "--quiet", "--force", place.path, name)
        self.write(place, path := self.chance.choice([*IN_SCOPE, *OUTSIDE]))
        self.shell(place, f"git add {path} && git commit -qm Theirs")
        if self.chance.random() < 0.6:
            self.shell(place, f"git push -q origin {name}")
        if not holders:
            self.main.git("worktree", "remove", "--force", place.path)

    def squash(self):
        """The forge merges a branch that is against the target, unless it conflicts."""
        for name in self.origin.git("branch", "--format=%(refname:short)").split():
            theirs = self.origin.git(
                "log", "--format=%(trailers:key=Harness-Task,valueonly)", f"main..{name}"
            )
            merged = self.origin.run("git", "merge-tree", "--write-tree", "main", name, code=None)
            if (len(theirs.split()) == 1 or (theirs and name == "feature")) and not merged.code:
                print(f"squash {name}")
                commit = self.origin.git("commit-tree", "-p", "main", "-m", "Squashed", merged.out.strip())
                self.origin.run(f"git update-ref refs/heads/main {commit} && git branch -qD {name}")
                self.main.git("fetch", "--quiet", "--prune", "origin")
                return

    def begin(self):
        if len(self.tasks) < 3:
            plan = ["plan", f"Task {next(self.marks)}", "--scope", "src/**", "--check", "exit 0"]
            task = self.harness(*plan).json["id"]
            self.harness("approve", task)
            source = self.chance.choice([[], *(["--from", each] for each in ("feature", *self.tasks))])
            self.tasks.append(task)
            self.attempt(task, ["start", task, *source, *self.chance.choice([[], ["--worktree"]])])
            if folder := self.status(task).get("worktree"):
                self.write(Project(folder), self.chance.choice(IN_SCOPE))

    def command(self):
        task = self.chance.choice(self.tasks)
        words = self.chance.choices(
            ["finish", "ship", "sync", "sync --rebase", "restore", "abandon", "abandon --discard"],
            [5, 2, 2, 2, 2, 1, 1],
        )[0].split()
        self.attempt(task, [words[0], task, *words[1:]])

    def attempt(self, task, words):
        """After a kill the user may do something else before they try again."""
        if self.chance.random() < 0.35:
            env = kills.environment(
                self.top, count=self.chance.randint(1, 5), after=self.chance.random() < 0.5
            )
            self.guarded(task, shlex.join(["harness", *words]), env)
            if self.chance.random() < 0.5:
                return
        self.follow_fixes(task, shlex.join(["harness", *words]))

    # What must hold

    def harness(self, *words, env=None):
        ran = self.main.run(PROGRAM, *words, "--json", code=None, env=env)
        assert "Traceback" not in ran.err, ran.err
        return ran

    def status(self, task):
        return self.harness("status", task).json

    def files(self):
        for folder, folders, names in os.walk(self.top):
            folders[:] = sorted(set(folders) - {".git", "origin.git", "killing", "cache"})
            yield from (Path(folder, name) for name in sorted(names))

    def reachable(self):
        """In a file, or from a ref, a stash or a snapshot. The reflog of a branch does not count."""
        logged = self.main.git("log", "--walk-reflogs", "--format=%H", "--glob=stas[h]", "--glob=harness")
        objects = self.main.git("rev-list", "--objects", "--no-object-names", "--all", *logged.split())
        stored = self.main.git("cat-file", "--batch", stdin=objects).encode()
        return set(MARK.findall(b"".join([stored, *(file.read_bytes() for file in self.files())])))

    def published(self):
        """The commits on the branches that tasks land on, and those on the remote."""
        return self.main.git("rev-list", "main", "feature").split(), self.origin.git(
            "rev-list", "--all"
        ).split()

    def guarded(self, task, command, env=None):
        """Run a command or a fix. Gives the refusal, if the harness gave one."""
        reachable = self.reachable()
        if command.startswith("harness "):
            refusal = self.publishing_what_is_listed(task, shlex.split(command)[1:], env)
        else:
            ran, refusal = self.shell(self.main, command), None
            print(ran.text, end="")
        lost = reachable - self.reachable()
        assert not lost, f"LOST: `{command}` destroyed {lost}"
        return refusal

    def publishing_what_is_listed(self, task, words, env):
        task = next(
            (word for word in words[1:2] if word.startswith("task-")), task
        )  # a fix may be a parent's
        status = self.status(task) if words[0] in ("finish", "ship", "sync") else {}
        listed = {path: Path(status["worktree"], path) for path in status.get("changed", ())}
        present = {path: file.read_bytes() for path, file in listed.items() if file.is_file()}
        before = self.published()
        on_feature = self.main.git("rev-list", "feature").split()  # `ship` sends these with the branch
        ran = self.harness(*words, env=env)
        print(f"harness {shlex.join(words)} -> {ran.code} {ran.text[:600] if ran.code else ''}")
        for old, new in zip(before, self.published(), strict=True):
            for commit in set(new) - set(old) - set(before[1]) - set(self.sent_with(on_feature)):
                show = ("show", "--format=", "--no-renames", commit)
                paths = self.main.git(*show, "--name-only", "--", ":!.harness").splitlines()
                added = re.findall(r"(?m)^\+\0?(mark-\d+-)", self.main.git(*show, "--text"))
                unseen = [mark for mark in added if mark.encode() not in b"".join(present.values())]
                assert not (extra := [*set(paths) - set(listed), *unseen]), f"UNLISTED: {words} sent {extra}"
        all_its_own = all(finding["id"] != "base" for finding in status.get("findings", ()))
        if words[0] == "sync" and all_its_own and "src/new.txt" in present:
            assert listed["src/new.txt"].exists(), f"LOST: {words} took the work out of the files"
        return ran.json["findings"][0] | {"task": task} if ran.code > 0 else None

    def sent_with(self, commits):
        """Those that went out on the person's own branch, and on no other."""
        others = self.origin.git("rev-list", "--exclude=refs/heads/feature", "--all").split()
        return set(commits) & set(self.origin.git("rev-list", "--all").split()) - set(others)

    def state(self):
        refs = self.main.git("for-each-ref", "refs/heads", "refs/remotes")
        indexes = [each.git("ls-files", "-v", "--stage") for each in self.checkouts()]
        contents = [(file, file.read_bytes()) for file in self.files() if "logs" not in file.parts]
        return hash((refs, *indexes, *contents))

    def resolve_conflicts(self):
        """No command can decide a conflict. It is work, like a failing test."""
        for place in self.checkouts():
            marked = place.git("grep", "-l", "^<<<<<<< ", code=None).splitlines()
            for path in {*marked, *place.git("diff", "--name-only", "--diff-filter=U").splitlines()}:
                if "~" in path:  # git's name for a file that has met a folder
                    place.git("rm", "--quiet", "--force", path)
                else:
                    self.write(place, path)
                    place.git("add", path, code=None)

    def follow_fixes(self, task, command):
        """A fix may be refused in its turn. Then its own fix comes first."""
        pending, seen = [command], set()
        while pending:
            if not (refusal := self.guarded(task, pending[-1])):
                pending.pop()
                continue
            fix, reason = refusal["fix"], refusal["reason"]
            if fix.startswith("harness list"):  # the task has ended
                break
            assert fix.startswith(("harness ", "git ")), f"STUCK: no command clears: {reason}"
            state = (pending[-1], fix, self.state())
            assert state not in seen and len(seen) < MOST_FIXES, f"CIRCLE: `{fix}` does not clear: {reason}"
            seen.add(state)
            if "Resolve" in reason or "Complete it first" in reason:
                self.resolve_conflicts()
            if fix.startswith("harness review"):
                fix = f"harness review {refusal['task']} --accept --reason Seen"
            if fix != pending[-1]:
                pending.append(fix)
        ended = ("completed", "abandoned")
        self.tasks = [each for each in self.tasks if self.status(each).get("state") not in ended]


@pytest.mark.slow
def test_a_short_walk(make_project):
    Walk(make_project(FILES), seed=0).take(24)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_long_walk(make_project, seed):
    Walk(make_project(FILES), seed).take(50)
