import itertools

import pytest

from harness import config
from harness.errors import HarnessError
from harness.hosts import routing
from support.loops import CLASSES

ALL = {name: f'{name} = {{ agent = "mine", model = "{name}" }}' for name in (*routing.CLASSES, "fallback")}


def routes(loop, *flags):
    return {each["role"]: each["model"] for each in loop.harness("route", *flags, "--json").json["routes"]}


def test_route_explains_each_role(make_loop):
    loop = make_loop("[routing]\n" + "\n".join(ALL.values()) + '\n[roles]\n"qa.standard" = "economic"')
    assert routes(loop, "--level", "standard") == {
        "interviewer": "strong",
        "planner": "economic",
        "implementer": "standard",
        "tester": "strong",
        "qa": "economic",
        "reviewer": "strong",
        "security": "specialist",
        "acceptance": "strong",
        "critic": "strong",
    }
    text = loop.harness("route", "--role", "implementer", "--attempt", "4").out
    assert "implementer: strong, mine (strong)" in text
    assert "After 2 repairs it escalates" in text


def test_an_installed_host_needs_no_config(project, make_rig):
    found = make_rig("claude").harness(project, "route", "--json").json["routes"]
    assert [
        (each["agent"], each["model"]) for each in found if each["role"] in ("implementer", "qa", "reviewer")
    ] == [("claude", model) for model in ("haiku", "sonnet", "opus")]


def test_several_command_agents_and_no_host_need_one_to_be_named(make_loop, monkeypatch):
    monkeypatch.setattr(routing, "installed", list)
    with pytest.raises(HarnessError, match="Pass --agent mine"):
        routing.choose(config.parse(make_loop().read(".harness/config.toml")), routing.Need(role="qa"))


@pytest.mark.medium
def test_private_paths_go_only_to_the_local_class(make_loop):
    loop = make_loop(f'private = ["src/app.py"]\n{CLASSES}{ALL["local"]}\n{ALL["fallback"]}')
    assert set(routes(loop, "--path", "src/app.py").values()) == {"local"}
    loop.approve(header="Level: standard")
    loop.harness("run", "--agent", "spare", code=3)
    loop.harness("run")
    assert [call["model"] for call in loop.calls()] == ["local"] * 4


@pytest.mark.parametrize(
    ("table", "hint"),
    [
        ('[routing]\nstong = { agent = "mine" }', "`strong`"),
        ('[routing]\nstrong = { agent = "claud" }', "`claude`"),
        ('[roles]\nreveiwer = "strong"', "`reviewer`"),
        ("[limits]\nrun_seconds = inf", "run_seconds"),
    ],
)
def test_a_mistake_in_the_config_is_named(make_loop, table, hint):
    assert hint in make_loop(table).harness("route", code=2).err


def test_no_config_lets_an_economic_model_judge_critical_work_or_a_private_path_leave(monkeypatch):
    monkeypatch.setenv("PATH", "")
    chosen = 0
    for size in range(len(ALL) + 1):
        for names, role, agent in itertools.product(
            itertools.combinations(ALL, size), routing.ROLES, ("", "mine")
        ):
            table = "\n".join(ALL[name] for name in names).replace('"fallback"', '"economic"')
            text = f'version = 1\n[agents.mine]\ncommand = ["x"]\n[roles]\n{role} = "economic"\n'
            text += f"[routing]\n{table}"
            for private in (False, True):
                need = routing.Need(role=role, level="complex", private=private, agent=agent)
                try:
                    choice = routing.choose(config.parse(text), need)
                except HarnessError:
                    continue
                chosen += 1
                models = {route.model for route in (choice.route, choice.fallback) if route}
                assert models == {"local"} if private else "local" not in models
                assert not (need.critical and "economic" in names and "economic" in models)
    assert chosen > 1000
