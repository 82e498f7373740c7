"""How much `init` puts into a repository, and what it has a host install."""

import os
import re

import pytest

from harness.interview import skills


def installed(project):
    return {path.name for path in (project.path / ".claude/skills").iterdir()}


def test_init_adds_at_most_sixteen_files_whose_skills_name_no_other(make_project):
    project = make_project({"README.md": ""})
    project.harness("init", "--commit")
    added = project.git("diff", "--name-only", "HEAD^", "HEAD").split()
    assert len(added) <= 16
    named = {name for path in added for name in re.findall(r"\s/(harness[\w-]*)", project.read(path))}
    assert named == installed(project)


@pytest.mark.slow
def test_update_keeps_the_skills_that_a_repository_has(make_project):
    project = make_project({"README.md": ""})
    project.harness("init", "--skills", "all")
    for command in ("update", "init"):
        project.harness(command)
        assert installed(project) == set(skills.names())
    project.harness("init", "--skills", "daily")
    assert installed(project) == set(skills.DAILY)


@pytest.mark.slow
def test_plugins_are_installed_by_the_hosts_own_command(project, tmp_path):
    """The host and the language server are scripted."""
    for name in ("claude", "lua-language-server"):
        project.write({tmp_path / "bin" / name: f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n'})
        (tmp_path / "bin" / name).chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    project.harness("init", "--global", "--plugins", "--dry-run", env=env)
    assert not (tmp_path / "calls").exists()
    project.harness("init", "--global", "--plugins", env=env)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls[1].startswith("plugin marketplace add ")
    assert "plugin install lua-lsp@claude-plugins-official --scope user" in calls
