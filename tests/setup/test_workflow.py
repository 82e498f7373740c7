import os
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from harness.setup import workflow

FILE = ".github/workflows/harness.yml"


def steps(project):
    return YAML(typ="safe").load(project.read(FILE))["jobs"]["verify"]["steps"]


def test_the_workflow_keeps_its_source_and_follows_the_gates(project):
    project.harness("init", "--ci-source", "https://example.com/harness.git@v1")
    project.write({".harness/config.toml": 'version = 1\n[gates]\ntest = "go test ./..."\n'})
    project.harness("update")
    *tools, install, verify = steps(project)
    assert tools[-1]["uses"].startswith("actions/setup-go@")
    assert install["env"] == {"HARNESS_SOURCE": "git+https://example.com/harness.git@v1"}
    assert verify["run"] == 'harness verify --base "$BASE"'


def test_the_workflow_also_runs_in_a_merge_queue(project):
    project.harness("init", "--ci")
    assert YAML(typ="safe").load(project.read(FILE))["on"] == ["pull_request", "merge_group"]
    assert "merge_group.base_sha" in steps(project)[-1]["env"]["BASE"]


@pytest.mark.parametrize(
    ("variable", "code"), [("", 1), ("dev-harness", 1), ("git+https://example.com/h", 0)]
)
def test_the_workflow_never_installs_by_bare_name(project, variable, code):
    assert "Set the repository variable HARNESS_SOURCE" in project.harness("init", "--ci").out
    script = 'uv() { echo "installing $4"; }\n' + steps(project)[-2]["run"]
    ran = project.run("sh", "-c", script, env={"HARNESS_SOURCE": variable}, code=code)
    assert (f"installing {variable}" in ran.out) == (code == 0)


@pytest.mark.parametrize(
    "source", ["dev-harness", "./a ${{ secrets.X }}", "https://me:token@example.com/h.git"]
)
def test_a_source_that_is_unsafe_is_refused(project, source):
    project.harness("init", "--ci-source", source, code=2)
    assert project.git("status", "--porcelain") == ""


def test_the_workers_workflow_shares_the_source_and_is_uninstalled(project):
    project.harness("init", "--ci-source", "./tools/harness")
    assert "ANTHROPIC_API_KEY" in project.harness("init", "--ci-workers").out
    job = YAML(typ="safe").load(project.read(".github/workflows/harness-workers.yml"))["jobs"]["work"]
    assert steps(project)[-2] in job["steps"]
    assert job["steps"][-1]["run"].endswith("harness run --all --finish\n")
    project.harness("uninstall")
    assert not (project.path / ".github").exists()


@pytest.mark.slow
def test_actionlint_accepts_the_workflow(tmp_path, machine_environment):
    if not shutil.which("micromamba"):
        pytest.skip("actionlint is installed from conda-forge, with micromamba")
    install = [
        "micromamba",
        "create",
        "-yqp",
        tmp_path / "env",
        "-c",
        "conda-forge",
        "actionlint",
        "shellcheck",
    ]
    subprocess.run(install, env=machine_environment, check=True)
    (tmp_path / "plain.yml").write_text(workflow.render("verify", []))
    (tmp_path / "full.yml").write_text(
        workflow.render("workers", ["pnpm bun poetry go golangci-lint mvn"], "./tools/h")
    )
    path = {"PATH": f"{tmp_path / 'env/bin'}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["actionlint", "plain.yml", "full.yml"], cwd=tmp_path, env=path, check=True)
