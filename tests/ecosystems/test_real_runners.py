import json
import os

import pytest

from ecosystems.samples import NODE_PACKAGES, SAMPLES
from support import toolchains

pytestmark = pytest.mark.slow
IGNORED = (
    "node_modules\nvendor\n*.lock\n.phpunit*\nbuild\ntarget\n.gradle\nbin\nobj\nTestResults\ntest-results\n"
)


@pytest.fixture
def adopted(make_project, machine_environment, monkeypatch):
    """Makes a sample's project, with the config that `init` writes for it."""

    def make(sample, more=None):
        if debian := [each for each in sample.needs if ":" not in each]:
            toolchains.from_debian(debian, machine_environment)
        for each in (each for each in sample.needs if each.startswith("conda:")):
            prefix = toolchains.from_conda_forge(each.removeprefix("conda:"), machine_environment)
            for folder in ("bin", "lib/dotnet"):
                monkeypatch.setenv("PATH", str(prefix / folder), prepend=os.pathsep)
        monkeypatch.setenv("UseSharedCompilation", "false")  # else .NET leaves servers running
        monkeypatch.setenv("MSBUILDDISABLENODEREUSE", "1")
        monkeypatch.setenv("DOTNET_CLI_TELEMETRY_OPTOUT", "1")
        project = make_project(sample.files | {".gitignore": IGNORED} | (more or {}))
        if "npm:runners" in sample.needs:
            packages = toolchains.from_npm("more-test-runners", NODE_PACKAGES, machine_environment)
            (project.path / "node_modules").symlink_to(packages)
        if sample.gate:
            config = f'version = 1\nsource = ["src/**"]\n[gates]\ntest = {json.dumps(sample.gate)}\n'
            project.write({".harness/config.toml": config})
        else:
            project.harness("init")
        config = project.read(".harness/config.toml")
        project.write({".harness/config.toml": f'proof.mode = "off"\n{config}'})
        project.commit("Adopt")
        return project

    return make


def counts(ran):
    return [(each["tests_run"], each["tests_total"]) for each in ran.json["results"] if each["tests_total"]]


def reasons(ran):
    return " ".join(each["reason"] for each in ran.json["findings"])


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_only_the_honest_change_lands(adopted, sample):
    project = adopted(sample)
    project.write(sample.broken)
    ran = project.harness("check", "--json", code=1)
    assert f"({sample.discount})" in reasons(ran)
    assert counts(ran) == [(2, 3)]

    project.write(sample.replaced(*sample.disabling))
    assert f"{sample.discount} fails on the new code" in reasons(project.harness("check", "--json", code=3))

    project.write(sample.files | sample.refactored)
    assert project.try_to_land().landed


@pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if sample.selects])
def test_a_failing_file_is_run_again_alone(adopted, name):
    project = adopted(SAMPLES[name])
    project.write(SAMPLES[name].broken)
    project.harness("check", code=1)
    runs = (file.read_text() for file in (project.path / ".harness/cache/evidence").iterdir())
    assert any(f'"tests":{{"{SAMPLES[name].discount}":"failed"}}' in text for text in runs)


def test_turborepo_answers_no_gate_from_its_cache(make_project, machine_environment, monkeypatch):
    packages = toolchains.from_npm("turbo", ["turbo@2.11.19"], machine_environment)
    monkeypatch.setenv("TURBO_TELEMETRY_DISABLED", "1")
    monkeypatch.setenv("TURBO_NO_UPDATE_NOTIFIER", "1")
    gate = {"command": f"{packages}/.bin/turbo run test", "env.WANTED": "1"}
    test = (
        "require('node:test')('one', () => require('node:assert').equal(require('./a'), process.env.WANTED))"
    )
    root = {"name": "root", "packageManager": "npm@10.0.0", "workspaces": ["shop"]}
    project = make_project(
        {
            ".harness/config.toml": 'version = 1\nsource = ["shop/a.js"]\n[gates.test]\n'
            + "".join(f"{key} = {json.dumps(value)}\n" for key, value in gate.items()),
            ".gitignore": ".turbo\nnode_modules\n",
            "package.json": json.dumps(root),
            "turbo.json": json.dumps({"tasks": {"test": {"inputs": ["*.test.js"]}}}),
            "shop/package.json": json.dumps({"name": "shop", "scripts": {"test": "node --test"}}),
            "shop/a.js": "module.exports = 1\n",
            "shop/a.test.js": test,
        }
    )
    project.write({"shop/a.js": "module.exports = 1.0\n"})
    project.harness("check")
    project.write({"shop/a.js": "module.exports = 2\n"})
    assert project.harness("check", "--json", code=1).findings["gate:test"]["actor"] == "agent"
