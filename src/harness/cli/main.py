"""Finds the command, and turns every error into a message and an exit code."""

import importlib
import os

import click

from harness import errors, process
from harness.cli import output
from harness.globs import shell_word

_COMMANDS = os.path.join(os.path.dirname(__file__), "commands")
_GROUPS = {
    "A task": "plan amend lint approve start holdout check answer review finish ship",
    "Along the way": "status list show note next handoff sync restore snapshot rollback waive mine "
    "include resume abandon",
    "Unattended": "run route verify eval",
    "Interviews": "interview seed blueprint scaffold",
    "Context": "graph context memory capability architecture",
    "What happened": "log stats report",
}


def _with_json_option(command: click.Command) -> click.Command:
    """Let the command accept `--json`. `invoke` reads the flag itself, so that a usage error is JSON too."""
    for each in (command, *getattr(command, "commands", {}).values()):
        if not any("--json" in option.opts for option in each.params):
            each.params.append(
                click.Option(["--json"], is_flag=True, expose_value=False, help="Print one JSON object.")
            )
    return command


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name[:-3].rstrip("_") for name in os.listdir(_COMMANDS) if name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"harness.cli.commands.{module}").command
        return _with_json_option(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Names only: describing them would load every command."""
        grouped = {heading: names.split() for heading, names in _GROUPS.items()}
        listed = {name for names in grouped.values() for name in names}
        grouped["Set-up"] = [name for name in self.list_commands(ctx) if name not in listed]
        with formatter.section("Commands (each has --help)"):
            formatter.write_dl([(heading, ", ".join(names)) for heading, names in grouped.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            ctx.fail(f"No such command `{args[0]}`. {errors.did_you_mean(args[0], names)}")
        return super().resolve_command(ctx, args)


def _show_version(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from importlib.metadata import version  # every other command would pay for it

        output.show({"version": version("dev-harness")}, f"harness {version('dev-harness')}")
        context.exit()


@_with_json_option
@click.group("harness", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version.",
)
def program() -> None:
    """Keep a coding agent on task, and decide from checks whether its work is done.

    \b
    With no task:
      harness init       once; from then on an agent's turn is held until its changes pass

    \b
    For larger work:
      harness plan "Round half to even" --scope 'src/**' --check 'pytest -q'
      harness approve    a person
      harness start
      harness check      as often as you like
      harness finish     one commit on the branch where you began

    `harness status` always names the next step. Exit codes: 0 done, 1 refused or failed, 2 wrong usage or
    config, 3 waiting for a person or a rate limit.
    """


def _list_choices(error: errors.HarnessError) -> None:
    from harness.tasks import lookup, status  # `--help` loads none of the core

    if isinstance(error, lookup.WhichTask):
        rows = (f"\n  {each.id}  ({each.stage or each.state})" for each in map(status.summary, error.tasks))
        error.reason = f"Name the task:{''.join(rows)}"


def invoke(arguments: list[str]) -> int:
    output.reset("--json" in arguments)
    try:
        return int(program.main(arguments, "harness", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        fix = f"{context.command_path if context else 'harness'} --help"
        reason = error.format_message()
        if "unexpected extra argument" in reason:
            reason += ". Put text and patterns in quotes, and repeat an option for each of its values."
        return output.refuse(errors.UsageError(reason, fix, guard="usage"))
    except errors.HarnessError as error:
        _list_choices(error)
        if error.guard == errors.UNNAMED:
            error.fix = " ".join(
                [error.fix, *(shell_word(word) for word in arguments[1:] if word != "--json")]
            )
        return output.refuse(error)
    except click.Abort:
        process.end_all()
        click.echo("Interrupted.", err=True)
        return 130
    except Exception as error:
        if known := errors.for_user(error):
            return output.refuse(known)
        raise
