"""The real loop and ledger, with every step replaced by seeded chance."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from harness.config import Limits
from harness.loop import main, rules, sessions
from harness.loop.context import Options, StoryRun
from harness.loop.ledger import Ledger
from harness.loop.rules import Checked, Judged, Spend, Wrote
from harness.loop.stops import STOPS, Stop, Stopped
from harness.spec import Story

STORY = Story("S1", "Anything")


class Killed(Exception):
    pass


class World:
    """Agents that do anything at all, and what really happened."""

    def __init__(self, seed):
        chance = self.chance = random.Random(seed)
        self.limits = Limits(
            repair_attempts=chance.randrange(7),
            stalled_iterations=chance.randint(1, 3),
            review_rounds=chance.randint(1, 3),
            follow_ups=chance.randrange(4),
            run_seconds=chance.choice([3000, 10**6]),
            tokens=chance.choice([300, 10**6]),
            cost=chance.choice([3, 1000]),
        )
        self.judges = tuple(chance.sample(["qa", "reviewer", "critic"], chance.randrange(4)))
        self.passing = {code for code in "abcdefgh" if chance.random() < 0.4}
        self.code, self.ledger, self.counts, self.spent = "", Ledger(), Counter(), Spend()
        self.checked, self.approvals, self.rejected = None, set(), set()

    def pay(self):
        limits, chance, spent = self.limits, self.chance, self.spent
        assert (
            spent.tokens < limits.tokens and spent.cost < limits.cost and spent.seconds < limits.run_seconds
        )
        if chance.random() < 0.1:
            raise sessions.Outage(None, None, None)
        spend = Spend(chance.randrange(1000), chance.randrange(100), chance.choice([0, 1]))
        self.spent = spent + spend
        self.ledger.charge(spend)

    def maybe_die(self):
        if self.chance.random() < 0.08:
            raise Killed

    def write(self, run):
        self.pay()
        self.counts["attempts"] += 1
        self.code = self.chance.choice(["", self.code, *"abcdefgh"])
        self.maybe_die()
        return Wrote(
            ending=self.chance.choice(["finished"] * 5 + ["failed", "timed_out"]),
            status=self.chance.choice(["done"] * 30 + ["stuck", "unclear", "unsure", "COMPLETE"]),
        )

    def check(self, run):
        self.maybe_die()
        self.checked, some = self.code, self.chance.sample
        failures = (
            () if self.code in self.passing else ("criterion", *some(["gate"], self.chance.randrange(2)))
        )
        return Checked(
            code=self.code,
            failures=failures if self.code or self.chance.random() < 0.5 else (),
            symptoms=self.chance.choice("xy"),
            unrelated=failures[1:],
            strays=tuple(some("pq", bool(failures) and self.chance.random() < 0.3)),
            judges=self.judges,
        )

    def judge(self, run):
        assert self.checked == self.code and self.code in self.passing and self.code not in self.rejected
        self.pay()
        self.maybe_die()
        role, verdict = run.progress.judges[0], self.chance.choice(["approve", "approve", "reject", "none"])
        follow_ups = self.chance.randint(1, 2) * (role == "critic" and verdict == "reject")
        if verdict == "approve":
            self.approvals.add((role, self.code))
        elif verdict == "reject":
            self.rejected.add(self.code)
            self.counts["rejections"] += not follow_ups
        return Judged(verdict=verdict, follow_ups=(STORY,) * follow_ups)

    def run(self):
        """As a supervisor would that starts the harness again whenever it ends without a stop."""
        config = SimpleNamespace(limits=self.limits)
        run = StoryRun(
            repo=None,
            config=config,
            ledger=self.ledger,
            options=Options(),
            task=None,
            private=False,
            story=STORY,
        )
        for _ in range(100):
            self.ledger.save(STORY, rules.after_break(run.progress))
            try:
                if main.work_on_story(run):
                    return Stop("done", "")
                self.code = self.chance.choice("abcdefgh")  # the follow-up stories' work
            except Stopped as stopped:
                return stopped.stop
            except Killed:
                continue
        raise AssertionError("the loop does not end")


@pytest.mark.medium
def test_no_behaviour_exceeds_a_limit_or_completes_without_passing(monkeypatch):
    monkeypatch.setattr(sessions, "wait_out", lambda run, outage: None)
    endings = Counter()
    for seed in range(5000):
        world = World(seed)
        for step in ("write", "check", "judge"):
            monkeypatch.setitem(main.STEPS, step, getattr(world, step))
        stop, limits, counters = world.run(), world.limits, world.ledger.counters
        endings[stop.name] += 1
        assert counters.attempts == world.counts["attempts"] <= limits.repair_attempts + 1, seed
        assert world.counts["rejections"] <= limits.review_rounds, seed
        assert len(counters.follow_ups) <= limits.follow_ups, seed
        if stop.name == "done":
            assert world.code == world.checked and world.code in world.passing - world.rejected, seed
            assert {(role, world.code) for role in world.judges} <= world.approvals, seed
        else:
            spent = world.spent
            assert (world.run().name, world.spent) == (stop.name, spent), seed
    halting = {name for name, (state, _) in STOPS.items() if state}
    assert halting - endings.keys() == {"critical_eval", "risky_change", "design_gap"}  # the steps name these
    assert endings["done"] > 500
