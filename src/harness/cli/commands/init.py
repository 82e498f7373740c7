import shlex
from collections.abc import Iterable
from pathlib import Path

import click

from harness import hosts
from harness.cli import output
from harness.errors import REFUSED, UsageError
from harness.git import Repo
from harness.importers.formats import tools_in
from harness.setup import adopt, advice, changes, commit, formatting, layout, summary
from harness.tasks import person


@click.command("init")
@click.option("--dry-run", is_flag=True, help="Show each file's diff and write nothing.")
@click.option(
    "--host",
    "names",
    multiple=True,
    type=click.Choice(hosts.NAMES, case_sensitive=False),
    help="Install for this host; repeats. Default: Claude Code, Codex, and others whose files are here.",
)
@click.option(
    "--commit/--no-commit", "committing", default=None, help="Commit the harness's own changes only."
)
@click.option(
    "--global", "for_user", is_flag=True, help="Install hooks and skills in your home folder instead."
)
@click.option(
    "--profile", type=click.Choice(["minimal", "standard", "strict"]), help="How much the hooks do."
)
@click.option(
    "--format-on-edit",
    type=click.Choice(formatting.MODES),
    help="After each edit run Ruff or Biome, to advise or (strict) to rewrite. Kept outside the repository.",
)
@click.option("--ci", is_flag=True, help="Add a GitHub Actions workflow that runs `harness verify`.")
@click.option(
    "--ci-workers", is_flag=True, help="Add a workflow that runs the approved tasks on four runners."
)
@click.option(
    "--ci-source",
    default="",
    metavar="URL_OR_PATH",
    help="Where the workflow installs the harness from. Default: the repository variable HARNESS_SOURCE.",
)
@output.json_option
def command(
    dry_run: bool,
    names: tuple[str, ...],
    committing: bool | None,
    for_user: bool,
    profile: str | None,
    format_on_edit: str | None,
    ci: bool,
    ci_workers: bool,
    ci_source: str,
) -> int:
    """Adopt this repository: detect its gates, and install the config, instructions and hooks.

    Everything that you had in those files stays. It is safe to run again, and `harness uninstall` undoes it.

    \b
      harness init --dry-run
      harness init --host claude --host gemini --commit
      harness init --ci --ci-source git+https://example.com/harness.git@v0.1.0
      harness init --global
    """
    if format_on_edit and not dry_run:
        person.require_person(f"harness init{' --global' * for_user} --format-on-edit {format_on_edit}")
    if for_user:
        if committing or profile or ci or ci_workers or ci_source:
            raise UsageError("--commit, --profile and --ci belong to a repository.", "harness init --global")
        return _install_for_user(names, format_on_edit, dry_run)
    repo = Repo.at()
    site = layout.project_site(repo)
    settings = {"hooks": {"profile": profile}} if profile else {}
    workflows = ["verify"] * ci + ["workers"] * ci_workers
    adoption = adopt.plan(repo, hosts=names, settings=settings, workflows=workflows, ci_source=ci_source)
    planned = [*adoption.changes, *_switch(site.state, format_on_edit)]
    if not dry_run and any(change.before != change.after for change in planned):
        repo.require_writable("harness init")
    backups = None if dry_run else changes.apply(site, planned)
    text = summary.lines(site, planned, dry_run, backups) + summary.settings(adoption.config)
    edits, ignored = commit.edits_of(repo, adoption)
    behind = [] if dry_run else commit.branches_behind(repo, edits, adoption.config)
    if behind and committing is None and output.interactive():
        output.progress("\n".join(text))
        text = []
        question = f"\nCommit the harness's own changes on {' and '.join(behind)}?"
        committing = output.confirm(question, default=True, unattended=False)
    committed = behind if committing else []
    if committed:
        commit.commit(repo, edits, committed)
        text.append(f"\nCommitted on {' and '.join(committed)}.")
    skipped = any(change.outcome == "skipped" for change in planned)
    importable = tools_in(repo.path)
    notes = advice.after_init(site, adoption, ignored, importable)
    if adoption.config.target in behind and len(behind) > 1 and not committed:
        notes.append(f"The target's config judges tasks, so --commit commits on {' and '.join(behind)}.")
    if dry_run or skipped:
        step = _again(names if dry_run else adoption.hosts)
    else:
        step = "harness init --commit" if behind and not committed else summary.FIRST_PLAN
    data = {
        "dry_run": dry_run,
        "hosts": adoption.hosts,
        **{key: getattr(adoption.config, key) for key in ("target", "source", "setup", "gates")},
        "files": summary.rows(site, planned, dry_run),
        "backups": backups,
        "committed": committed,
        "importable": importable,
        "notes": notes,
        "next": step,
    }
    output.show(data, [*text, *summary.ending(notes, step, skipped)])
    if importable and adoption.changes[-1].first and not dry_run:
        _offer_import(importable)
    return REFUSED if skipped else 0


def _install_for_user(names: tuple[str, ...], format_on_edit: str | None, dry_run: bool) -> int:
    site = layout.user_site()
    installed = layout.installed_hosts(site)
    chosen = list(dict.fromkeys([*installed, *(names or installed or layout.likely_hosts(site))]))
    planned = [*changes.installing(site, layout.wanted(site, chosen)), *_switch(site.state, format_on_edit)]
    backups = None if dry_run else changes.apply(site, planned)
    skipped = any(change.outcome == "skipped" for change in planned)
    notes = [
        "These hooks are silent in a repository until `harness init` has run there.",
        *advice.unreadable_settings(site, chosen),
        *advice.trust(chosen),
    ]
    step = _again(chosen) if dry_run or skipped else "harness init"
    data = {"dry_run": dry_run, "hosts": chosen, "files": summary.rows(site, planned, dry_run)}
    text = [*summary.lines(site, planned, dry_run, backups), *summary.ending(notes, step, skipped)]
    output.show(data | {"backups": backups, "notes": notes, "next": step}, text)
    return REFUSED if skipped else 0


def _again(names: Iterable[str]) -> str:
    """This command, for real and for these hosts."""
    context = click.get_current_context()
    words = [word for name in names for word in ("--host", name)]
    for option in context.command.params:
        if (value := context.params.get(option.name or "")) and option.name not in ("dry_run", "names"):
            words += [option.opts[0]] if value is True else [option.opts[0], value]
    return shlex.join(["harness", "init", *words])


def _offer_import(tools: list[str]) -> None:
    if output.confirm(f"\nImport the work of {', '.join(tools)} now?", default=False, unattended=False):
        from harness.cli.commands import import_

        click.get_current_context().invoke(import_.command)


def _switch(state: Path, mode: str | None) -> list[changes.FileChange]:
    path = state / formatting.SWITCH
    return [changes.FileChange(path, changes.peek(path) or None, f"{mode}\n")] if mode else []
