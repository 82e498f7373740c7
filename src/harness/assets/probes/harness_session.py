"""Runs inside a gate's Python: one call of a test runner, which tests it should run, and how they fared."""

import hashlib
import json
import os
import sys

import harness_trial
from harness_recorder import Recorder

REPORTS = "HARNESS_GATE_REPORTS"
_RANK = ("passed", "skipped", "failed")


class Session:
    def __init__(self, export):
        self.export, self.folder = export, os.environ[REPORTS]
        # A gate may call a runner several times, and each call has its own part of the map.
        call = repr([os.path.relpath(os.getcwd(), export), [word.replace(export, "") for word in sys.argv[1:]]])
        self.call = hashlib.sha256(call.encode(errors="replace")).hexdigest()[:16]
        self.only = tuple("/" + path for path in os.environ.get("HARNESS_GATE_ONLY", "").split("\n") if path)
        wanted = self._read("request")
        self.census = None if wanted.get("census") is None else set(wanted["census"])
        self.names = tuple("/" + name for name in wanted.get("names", ()))
        plan = self._read(self.call)
        self.spared, self.first = plan.get("spared", {}), set(plan.get("first", ()))
        self.unneeded = {os.path.join(export, os.path.normpath(path)): ids for path, ids in plan.get("files", {}).items()}
        self.recorder = Recorder(export, self.folder) if wanted.get("record") else None
        self.statuses, self.kept, self.listed, self.causes = {}, {}, [], {}
        self.explorer = harness_trial.explorer(self.folder)

    def _read(self, name):
        try:
            with open(os.path.join(self.folder, "plans", name), encoding="utf-8") as file:
                return json.load(file)
        except FileNotFoundError:
            return {}

    @property
    def narrowed(self):
        return bool(self.only or self.census is not None or self.spared or self.explorer)

    def leaves_out_file(self, file):
        """Whether a file of tests need not even be loaded."""
        if file in self.unneeded:
            self.kept.update((test, self.spared[test]) for test in self.unneeded[file])
            return True
        return bool(self.only and not self._is_wanted(file))

    def _is_wanted(self, file):
        return file.replace(os.sep, "/").endswith(self.only)

    def runs(self, test, file):
        if test in self.spared:
            self.kept[test] = self.spared[test]
            return False
        if self.only and not self._is_wanted(file):
            return False
        file = file.replace(os.sep, "/")
        named = file.endswith(self.names) or ("%s::%s" % (file, test.partition("[")[0].rpartition("::")[2])).endswith(self.names)
        if self.census is None:
            return named or not self.names
        if not named and test not in self.census:
            self.listed.append(test)
        return named or test in self.census

    def note(self, test, status, cause=""):
        if status == "failed" and cause:
            self.causes.setdefault(test, cause[:2000].encode(errors="replace").decode())
        self.statuses[test] = max(status, self.statuses.get(test, status), key=_RANK.index)

    def finish(self, whole):
        """`whole` is false when the runner was cut short, so that its map would lack tests."""
        name = os.path.join(self.folder, "%s-%s" % (self.call, os.urandom(4).hex()))
        if self.recorder and whole:
            self.recorder.write(name + ".map", self.statuses)
        if self.causes:
            with open(name + ".causes", "w", encoding="utf-8", errors="replace") as file:
                json.dump(self.causes, file, ensure_ascii=False)
        rows = {"tests": self.statuses, "kept": self.kept, "listed": dict.fromkeys(self.listed, "passed")}
        for suffix, statuses in rows.items():
            if statuses or suffix == "tests":
                with open("%s.%s" % (name, suffix), "w", encoding="utf-8", errors="replace") as file:
                    file.writelines("%s %s\n" % (how, test) for test, how in statuses.items())


def plain(test):
    return " ".join(test.split())
