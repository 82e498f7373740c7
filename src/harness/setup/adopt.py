"""Adopting a repository: the config, the instructions, each host's hooks, and optionally the workflow."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from harness import config, files
from harness.errors import UsageError
from harness.git import Repo
from harness.hosts import NAMES as HOST_NAMES
from harness.locate import CONFIG
from harness.setup import changes, detect, layout, workflow
from harness.setup.changes import FileChange
from harness.setup.detect.survey import Survey
from harness.setup.pieces import Piece, UnusableError, holds_hook, is_stamped


class Adoption(msgspec.Struct, frozen=True):
    config: config.Config
    hosts: list[str]
    survey: Survey
    pieces: dict[Path, Piece]
    changes: list[FileChange]


def adopt(
    repo: Repo,
    *,
    hosts: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    ci: bool = False,
    ci_source: str = "",
) -> Adoption:
    """Write the harness's files and commit nothing. `settings` are config keys that win over detection."""
    adoption = plan(repo, hosts=hosts, settings=settings, workflows=["verify"] * ci, ci_source=ci_source)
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
) -> Adoption:
    site = layout.project_site(repo)
    found = detect.survey(repo)
    config_change = _config_change(repo, found, settings or {})
    parsed = config.parse(files.decode(changes.encoded(config_change.after or ""), CONFIG))
    names = _hosts(repo, hosts, adopted=config_change.before is not None)
    pieces = layout.wanted(site, names)
    present = {name: changes.peek(repo.path / file) for name, file in workflow.FILES.items()}
    due = [name for name, text in present.items() if name in workflows or is_stamped(text)]
    source = ci_source or workflow.source_in("".join(filter(is_stamped, present.values())))
    for name in due or ["verify"] * bool(ci_source):
        text = workflow.render(name, [parsed.setup, *parsed.gates.values()], source)
        pieces[repo.path / workflow.FILES[name]] = layout.whole_file(workflow.FILES[name], text)
    # The config opts the repository in, so it is written last.
    return Adoption(
        parsed, names, found, pieces, [*changes.installing(site, pieces, force=force), config_change]
    )


def _hosts(repo: Repo, asked: Sequence[str], *, adopted: bool) -> list[str]:
    """A host that was left out or taken out stays out until it is asked for. A lost hook comes back."""
    site = layout.project_site(repo)
    kept, taken_out = layout.installed_hosts(site), changes.taken_out(site)
    hook_files = {host: layout.hook_file(site, host) for host in HOST_NAMES}
    if adopted:
        committed = repo.read_objects(f"HEAD:{site.name(file)}" for file in hook_files.values())
        for (host, file), found in zip(hook_files.items(), committed, strict=True):
            if found and holds_hook(changes.decoded(found[1])) and file not in taken_out:
                kept.append(host)
    decided = adopted and (kept or taken_out.intersection(hook_files.values()))
    return list(dict.fromkeys([*kept, *(asked or ([] if decided else layout.likely_hosts(site)))]))


def _config_change(repo: Repo, found: Survey, settings: Mapping[str, Any]) -> FileChange:
    path = repo.path / CONFIG
    try:
        if os.path.realpath(path) != str(path):
            raise UnusableError("it is reached through a link, and git must hold the file itself")
        before = changes.read(path)
    except UnusableError as error:
        raise UsageError(f"{CONFIG}: {error}.", f"Move {CONFIG} away, then run harness init.") from None
    if before is not None:
        config.in_work_tree(repo)
        return FileChange(path, before, _with_settings(before, settings) if settings else before)
    target = detect.default_branch(repo)
    if (committed := repo.read(f"refs/heads/{target}", CONFIG)) is not None:  # this branch is older than it
        text = changes.decoded(committed)
    else:
        text = _rendered(target, detect.detect(found))
    return FileChange(path, None, _with_settings(text, settings) if settings else text, first=True)


def _rendered(target: str, detected: detect.Detected) -> str:
    def line(key: str, value: object) -> str:
        text = json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are also TOML's
        return f"{key} = " + re.sub("[\x7f\udc80-\udcff]", "?", text)

    keys = {"target": target, "source": detected.source, "setup": detected.setup}
    lines = [
        f"version = {config.FORMAT_VERSION}",
        *(line(key, value) for key, value in keys.items() if value),
    ]
    gates = [line(name, command) for name, command in detected.gates.items()]
    return "\n".join([*lines, "", "[gates]", *(gates or ['# test = "make test"']), ""])


def _with_settings(text: str, settings: Mapping[str, Any]) -> str:
    import tomlkit

    body = text.removeprefix("\ufeff")
    document: Any = tomlkit.parse(body.replace("\r\n", "\n"))
    for key, value in settings.items():
        if key != "gates" and isinstance(value, Mapping) and key in document:
            document[key].update(value)
        else:
            document[key] = value
    return text[: -len(body)] + tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in body else "\n")
