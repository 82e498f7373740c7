"""Adopting a repository: the config, the instructions, each host's hooks, and optionally the workflows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from harness.config import Config
from harness.ecosystems import detection
from harness.ecosystems.survey import Survey
from harness.git.repo import Repo
from harness.hosts import NAMES as HOST_NAMES
from harness.setup import changes, config_file, exact_text, layout, workflow
from harness.setup.additions import Addition, holds_hook
from harness.setup.changes import FileChange, Ledger, Site


class Adoption(msgspec.Struct, frozen=True):
    """How a repository should be set up, and the changes that would make it so."""

    config: Config
    hosts: list[str]
    survey: Survey
    additions: dict[Path, Addition]
    changes: list[FileChange]
    first: bool  # it had no config


def adopt(
    repo: Repo, *, hosts: Sequence[str] = (), settings: Mapping[str, Any] | None = None, ci: bool = False
) -> Adoption:
    """Write the harness's files and commit nothing."""
    adoption = plan(repo, hosts=hosts, settings=settings, workflows=["verify"] if ci else [])
    changes.apply(layout.project_site(repo), adoption.changes)
    return adoption


def plan(
    repo: Repo,
    *,
    hosts: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    workflows: Sequence[str] = (),
    ci_source: str = "",
    force: bool = False,
    skill_set: str = "",
) -> Adoption:
    """`settings` are config keys that win over detection, and over what the config says now."""
    site, survey = layout.project_site(repo), detection.survey(repo)
    config_change = config_file.planned(repo, survey, settings or {})
    config = config_file.parsed(config_change.after or "")
    names = _hosts(repo, site, hosts, first=config_change.first)
    additions = layout.wanted(site, names, skill_set) | workflow.wanted(
        repo.path, config, workflows, ci_source
    )
    # The config opts the repository in, so it is written last.
    planned = [*changes.installing(site, additions, force=force), config_change]
    return Adoption(config, names, survey, additions, planned, config_change.first)


def _hosts(repo: Repo, site: Site, asked: Sequence[str], *, first: bool) -> list[str]:
    """A host that was left out or taken out stays out until it is asked for. A lost hook comes back."""
    kept, decided = layout.installed_hosts(site), False
    if not first:
        ledger = Ledger.load(site.state)
        taken_out = [host for host in HOST_NAMES if ledger.was_taken_out(layout.hook_file(site, host))]
        kept += [host for host in _hosts_in_head(repo, site) if host not in taken_out]
        decided = bool(kept or taken_out)
    if not (asked or decided):
        asked = layout.likely_hosts(site)
    return list(dict.fromkeys([*kept, *asked]))


def _hosts_in_head(repo: Repo, site: Site) -> list[str]:
    committed = repo.read_objects(f"HEAD:{site.name(layout.hook_file(site, host))}" for host in HOST_NAMES)
    return [
        host
        for host, found in zip(HOST_NAMES, committed, strict=True)
        if found and holds_hook(exact_text.decoded(found[1]))
    ]
