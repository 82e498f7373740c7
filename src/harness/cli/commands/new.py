import functools
import shutil
from pathlib import Path
from typing import Any

import click

from harness import hosts
from harness.cli import options, output
from harness.errors import REFUSED, UsageError
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.setup import advice, layout
from harness.starters import answers, creating, plans
from harness.starters.answers import Question

_MORE_PLANS = "Python, Go, local-first, Rust and custom plans"
_ALWAYS_ASKED = ("name", "purpose", "plan", "constraint", "non_goal", "generator", "gate", "eval_command")


def _kind(question: Question) -> Any:
    if choices := hosts.NAMES if question.key == "host" else question.choices:
        return click.Choice(choices, case_sensitive=False)
    return click.IntRange(min=0) if isinstance(question.default, int) else click.STRING


def _help(question: Question) -> str:
    sentences = [question.text]
    if question.only:
        sentences.append(f"For {question.only}")
    if question.repeats:
        sentences.append("Repeats")
    elif question.key in ("name", "python", "ai", "context"):
        sentences.append("Default: inferred")
    elif question.default != "":
        sentences.append(f"Default: {question.default}")
    return ". ".join(sentences) + "."


_flag_for_each_question = options.together(
    *(
        click.option(each.flag, type=_kind(each), multiple=each.repeats, help=_help(each))
        for each in answers.QUESTIONS
    )
)


@click.command("new")
@click.argument("folder", metavar="DIR", required=False, type=click.Path(path_type=Path))
@click.option("--list", "listing", is_flag=True, help="Show the plans that a project can be built from.")
@click.option("--presets", is_flag=True, help=f"Show the {_MORE_PLANS} too.")
@click.option(
    "--answers",
    "file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A TOML file with `version = 1` and answers under the flags' names, such as `non_goal = [...]`.",
)
@click.option("--yes", is_flag=True, help="Ask nothing: take what is inferred, and the defaults.")
@_flag_for_each_question
def command(
    folder: Path | None, listing: bool, presets: bool, file: Path | None, yes: bool, **flags: Any
) -> int:
    """Start a project in DIR: built from a plan, adopted, committed, and with its gates run once.

    It infers what it can and asks the rest. Flags win over the answers file.

    \b
      harness new order-desk
      harness new order-desk --plan B --purpose "Shows a bakery its orders" --yes
      harness new ledger --answers ledger.toml
    """
    if listing or presets:
        rows = [
            {"letter": each.letter, "name": each.name, "title": each.title} for each in plans.listed(presets)
        ]
        more = [] if presets else [f"{_MORE_PLANS}: harness new --presets"]
        output.show({"plans": rows}, [*_plan_lines(presets), *more])
        return 0
    if folder is None:
        raise UsageError("Name the project's folder.", "harness new my-project", guard="new")
    creating.require_room(folder.resolve())
    given = answers.from_file(file) if file else {}
    given |= {key: value for key, value in flags.items() if value not in (None, ())}
    installed = [host for host in hosts.NAMES if shutil.which(host)]
    ask = _asker() if output.interactive() and not yes else None
    settled, inferred = answers.settle(given, folder.resolve(), installed, ask)
    said = ", ".join(f"{key} {' '.join(v) if isinstance(v, tuple) else v}" for key, v in inferred.items())
    output.progress(f"{settled.chosen.title}. Inferred: {said}." if said else f"{settled.chosen.title}.")
    return _make(folder, settled)


def _plan_lines(presets: bool) -> list[str]:
    return [f"  {plan.letter}  {plan.name:<15} {plan.title}" for plan in plans.listed(presets)]


def _make(folder: Path, settled: answers.Answers) -> int:
    path = folder.resolve()
    adoption = creating.create(path, settled, output.progress)
    gates = adoption.config.commands
    failures = creating.failing_gates(path, adoption.config, output.progress)
    text = [f"Made and committed {path}. Its product spec is {adoption.config.product}."]
    text += [f"{name} fails: {why}" for name, why in failures.items()]
    text += [f"Its gates pass: {', '.join(gates)}."] if gates and not failures else []
    text += advice.after_init(layout.project_site(Repo.at(path)), adoption, [], [])
    then = "harness check" if failures else 'harness plan "The first change"'
    step = f"cd {shell_word(str(folder))} && {then}"
    data = {"path": path, "answers": settled, "gates": gates, "failures": failures, "next": step}
    output.show(data, [*text, f"\nNext: {step}"])
    return REFUSED if failures else 0


def _asker() -> answers.Ask:
    """Questions with a sound default are put only to someone who wants them."""

    @functools.cache
    def thorough() -> bool:
        groups = dict.fromkeys(
            each.group.lower() for each in answers.QUESTIONS if each.key not in _ALWAYS_ASKED
        )
        question = f"The rest has defaults ({', '.join(groups)}). Go through them?"
        return output.confirm(question, default=False, unattended=False)

    return lambda question: (
        _ask(question) if question.key in _ALWAYS_ASKED or thorough() else question.default
    )


def _ask(question: Question) -> Any:
    label = f"{question.group}: {question.text}"
    if question.key == "plan":
        output.progress("\n".join([*_plan_lines(presets=False), f"  Type `presets` for {_MORE_PLANS}."]))
    while True:
        try:
            answer = _prompted(question, label)
            if question.key != "plan" or answer != "presets":
                return answers.checked(question.key, answer)
            output.progress("\n".join(_plan_lines(presets=True)))
        except UsageError as error:
            output.progress(f"{error.reason} {error.fix}")


def _prompted(question: Question, label: str) -> Any:
    if not question.repeats:
        shown = question.default != ""
        return click.prompt(label, question.default, type=_kind(question), show_default=shown, err=True)
    entries: list[str] = []
    prompt = f"{label} (Enter for none)"
    while entry := click.prompt(prompt, "", show_default=False, err=True).strip():
        entries.append(entry)
        prompt = "  Another"
    return tuple(entries)
