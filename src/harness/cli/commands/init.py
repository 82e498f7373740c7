import shlex
from collections.abc import Iterable

import click

from harness import hosts
from harness.cli import output
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.importers.formats import tools_in
from harness.lab import included
from harness.setup import adopt, advice, commit, dotenv, installing
from harness.setup.adopt import Adoption
from harness.setup.format_on_edit import MODES
from harness.setup.installing import Report, config_lines
from harness.tasks.person import agent_mark, require_person

_FIRST_PLAN = "harness plan \"title\" --scope 'GLOB' --check 'COMMAND'"
_NO_TASK = "Small fixes need no task: an agent's turn that changes code is held until `harness check` passes."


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
    "--commit/--no-commit",
    "committing",
    default=None,
    help="Commit what the harness added, and none of your edits. Default: ask at a terminal, else do not.",
)
@click.option(
    "--global", "for_user", is_flag=True, help="Install hooks and skills in your home folder instead."
)
@click.option(
    "--plugins",
    "with_plugins",
    is_flag=True,
    help="With --global: have Claude Code install its plugin for each language server that is on PATH.",
)
@click.option(
    "--skills",
    "skill_set",
    type=click.Choice(["daily", "all"]),
    help="Which skills the repository gets. Default: the three of daily work, and any that it has.",
)
@click.option(
    "--profile",
    type=click.Choice(["minimal", "standard", "strict"]),
    help="minimal: brief and guard edits. standard: also hold back an agent that stops on unchecked work. "
    "strict: also require a task and a worktree for every edit.",
)
@click.option(
    "--format-on-edit",
    type=click.Choice(MODES),
    help="After each edit, run Ruff or Biome to advise or (strict) to rewrite. For this machine only.",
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
def command(
    dry_run: bool,
    names: tuple[str, ...],
    committing: bool | None,
    for_user: bool,
    with_plugins: bool,
    skill_set: str | None,
    profile: str | None,
    format_on_edit: str | None,
    ci: bool,
    ci_workers: bool,
    ci_source: str,
) -> int:
    """Set up this repository: find its test and lint commands, and install the config, skills and hooks.

    Everything that you had in those files stays. It is safe to run again, and `harness uninstall` undoes it.

    \b
      harness init --dry-run
      harness init --host claude --host gemini --commit
      harness init --ci --ci-source git+https://example.com/harness.git@v0.2.0
      harness init --global
    """
    if format_on_edit and not dry_run:
        require_person(f"harness init{' --global' if for_user else ''} --format-on-edit {format_on_edit}")
    if with_plugins and not for_user:
        raise UsageError(
            "Plugins are installed for you, not for a repository.", "harness init --global --plugins"
        )
    if with_plugins and not dry_run:
        require_person("harness init --global --plugins")
    if for_user:
        if committing or profile or skill_set or ci or ci_workers or ci_source:
            reason = (
                "--commit, --profile, --skills and the --ci options are for a repository, not for --global."
            )
            raise UsageError(reason, "harness init --global")
        report, chosen = installing.init_user(names, format_on_edit, dry_run=dry_run)
        if dry_run or report.skipped:
            report.next_step = _again(chosen)
        report.notes += advice.install_plugins(dry_run=dry_run) if with_plugins else []
        output.show({"hosts": chosen, **report.data()}, report.lines())
        return report.exit_code
    repo = Repo.at()
    settings = {"hooks": {"profile": profile}} if profile else {}
    workflows = [name for name, asked in (("verify", ci), ("workers", ci_workers)) if asked]
    adoption = adopt.plan(
        repo,
        hosts=names,
        settings=settings,
        workflows=workflows,
        ci_source=ci_source,
        skill_set=skill_set or "",
    )
    report = installing.init_project(repo, adoption, format_on_edit, dry_run=dry_run)
    if dry_run or report.skipped:
        report.next_step = _again(names if dry_run else adoption.hosts)
    _commit_and_show(repo, adoption, report, committing)
    return report.exit_code


def _commit_and_show(repo: Repo, adoption: Adoption, report: Report, committing: bool | None) -> None:
    text = [*report.file_lines(), *config_lines(adoption.config)]
    pending = commit.SetupCommit(repo, adoption)
    due = [] if report.dry_run else pending.branches_due()
    branches, importable = " and ".join(due), tools_in(repo.path)
    if due and committing is None and output.interactive():
        output.progress("\n".join(text))
        text = []
        question = f"\nCommit the harness's own changes on {branches}?"
        committing = output.confirm(question, default=True, unattended=False)
    report.notes = advice.after_init(report.site, adoption, pending.ignored, importable)
    if due and committing:
        pending.make(due)
        text.append(f"\nCommitted on {branches}.")
    elif len(due) > 1:
        report.notes.append(f"The target's config judges tasks, so --commit commits on {branches}.")
    report.notes += _settle_dotenv(repo, adoption, asking=adoption.first and not report.dry_run)
    untried = bool(adoption.config.gates and adoption.first and not report.dry_run)
    if untried and not output.interactive():
        report.notes.append("Try the gates now, as one that fails holds up every task: harness doctor")
    if not report.next_step:
        report.notes.append(_NO_TASK)
    report.next_step = report.next_step or (commit.COMMAND if due and not committing else _FIRST_PLAN)
    data = {
        "hosts": adoption.hosts,
        **{key: getattr(adoption.config, key) for key in ("target", "source", "setup")},
        "gates": adoption.config.commands,
        "committed": due if committing else [],
        "importable": importable,
        **report.data(),
    }
    output.show(data, [*text, *report.closing_lines()])
    if untried and output.interactive():
        _offer_trial()
    if importable and adoption.first and not report.dry_run:
        _offer_import(importable)


def _settle_dotenv(repo: Repo, adoption: Adoption, *, asking: bool) -> list[str]:
    """Such a file may hold secrets or lead to real data, so only a person has it copied."""
    notes = []
    for path in dotenv.not_copied(repo, adoption.survey):
        fact = f"Git ignores {path}, so the gates run without it."
        question = f"\n{fact} Copy it to where they run, and to new worktrees?"
        may_ask = asking and output.interactive() and not agent_mark()
        if may_ask and output.confirm(question, default=False, unattended=False):
            included.add(repo, [path])
        else:
            notes.append(f"{fact} If they need it, a person runs: harness include {shell_word(path)}")
    return notes


def _again(names: Iterable[str]) -> str:
    """This command, for real and for these hosts."""
    context = click.get_current_context()
    words = [word for name in names for word in ("--host", name)]
    for option in context.command.params:
        if (value := context.params.get(option.name or "")) and option.name not in ("dry_run", "names"):
            words += [option.opts[0]] if value is True else [option.opts[0], value]
    return shlex.join(["harness", "init", *words])


def _offer_trial() -> None:
    if output.confirm(
        "\nTry the gates now, as one that fails holds up every task?", default=True, unattended=False
    ):
        _invoke("doctor")
    else:
        output.progress("To try them later: harness doctor")


def _offer_import(tools: list[str]) -> None:
    if output.confirm(f"\nImport the work of {', '.join(tools)} now?", default=False, unattended=False):
        _invoke("import")


def _invoke(name: str) -> None:
    """Through the group, which loads a command on first use, so that `init` starts fast."""
    context = click.get_current_context()
    group = context.find_root().command
    if isinstance(group, click.Group) and (other := group.get_command(context, name)):
        context.invoke(other)
