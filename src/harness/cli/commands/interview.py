"""`harness interview`: the steps that an agent calls, and the same interview in a plain terminal."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import click

from harness import files
from harness.cli import options, output
from harness.cli.commands.plan import show_draft
from harness.errors import UsageError, did_you_mean
from harness.git import Repo
from harness.interview import blueprints, closing, documents, opening, replies, rounds, state
from harness.interview.state import Interview
from harness.tasks import lookup, person

_id = click.option("--id", "wanted", metavar="ID", help="The interview. Default: the only open one.")
_architect = click.option("--architect", is_flag=True, help="Design agents and skills, not a change.")
_existing = click.option(
    "--existing/--new",
    default=None,
    help="Weigh it for existing code, or as a new project. Default: detected.",
)
_agent = click.option("--agent", default="", help="Who asks: a host, or an [agents.NAME] of the config.")
_scores = click.option("--score", "scores", multiple=True, metavar="NAME=0..1", help="Repeats.")


class _TalkByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Someone's words may begin with a dash, as a list does. The space is stripped again later.
        words = [f" {word}" if re.match(r"-[^=\s]*\s", word) else word for word in args if word != "--json"]
        first = words[0] if words else ""
        if first in (*self.commands, *ctx.help_option_names) or ctx.resilient_parsing:
            return super().parse_args(ctx, words)
        # A slip of the hand should not become an idea, and a paid session.
        if first.isalpha() and (hint := did_you_mean(first, list(self.commands))).startswith("Did"):
            raise UsageError(f"No such step `{first}`. {hint}", f"harness interview talk {first}")
        return super().parse_args(ctx, ["talk", *words])


@click.group("interview", cls=_TalkByDefault)
def command() -> None:
    """Turn a vague idea into a draft spec, or a repository into a blueprint, one question a round.

    \b
      harness interview "Build a release checklist assistant"
      harness interview --architect "A team for the release tooling"

    In a terminal a headless agent asks and you type. Inside your agent, use /harness-interview, which calls
    the steps below. It is ready when ambiguity is 0.2 or less and no dimension is under its floor.
    """


@command.command()
@click.argument("idea", nargs=-1)
@_architect
@_existing
@_id
@_agent
@click.option("--model", default="", help="The interviewer's model.")
@output.json_option
def talk(
    idea: tuple[str, ...], architect: bool, existing: bool | None, wanted: str | None, agent: str, model: str
) -> None:
    """Be interviewed here. This is the default step; without IDEA it takes up the open interview.

    Type /done to end early, or /quit to go on another time. With no terminal it only prints where the
    interview stands, unless --agent is given: then each line of standard input is an answer.
    """
    repo = lookup.adopted()
    if idea or (architect and not wanted):
        text = " ".join(idea) or "Agents and skills for this repository"
        interview = opening.start(repo, text, "architect" if architect else "feature", existing)
    else:
        interview = state.resolve(repo, wanted)
    _go_on(repo, interview, agent, model)


@command.command()
@click.argument("words", metavar="IDEA", nargs=-1, required=True)
@_architect
@_existing
@output.json_option
def start(words: tuple[str, ...], architect: bool, existing: bool | None) -> None:
    """Begin an interview, and print what the repository already answers."""
    repo, idea = lookup.adopted(), " ".join(words)
    _show(repo, opening.start(repo, idea, "architect" if architect else "feature", existing), whole=True)


@command.command()
@_id
@output.json_option
def status(wanted: str | None) -> None:
    """Print an interview so far, and its next step."""
    repo = lookup.adopted()
    _show(repo, state.resolve(repo, wanted), whole=True)


@command.command("list")
@output.json_option
def list_() -> None:
    """List the interviews, the open ones first."""
    found, faults = state.listed(lookup.adopted())
    found.sort(key=lambda each: each.ended)
    rows = [f"{each.id}  {each.state:5}  {' '.join(each.idea.split())[:70]}" for each in found]
    notices = [fault.reason for fault in faults]
    data = {"interviews": [replies.fields(each) for each in found], "notices": notices}
    output.show(data, [*rows, *notices] or "There are no interviews.")


@command.command()
@click.argument("question")
@_id
@output.json_option
def ask(question: str, wanted: str | None) -> None:
    """Record this round's question, so that another session can take it up."""
    _change(wanted, lambda interview: rounds.asked(interview, question))


@command.command()
@click.argument("text", metavar="ANSWER")
@_scores
@click.option("--question", help="The question, if `ask` did not record it.")
@_id
@output.json_option
def answer(text: str, scores: tuple[str, ...], question: str | None, wanted: str | None) -> None:
    """Record the person's answer and the scores after it. `-` reads it from standard input.

    \b
      harness interview answer 'Maintainers, before each tag' --score goal=0.7 --score criteria=0.3

    A dimension that is not named keeps its score.
    """
    if text == "-":
        text = files.decode(sys.stdin.buffer.read(files.MAX_TEXT_BYTES + 1), "The answer")

    def answered(interview: Interview) -> Interview:
        asks = question is not None and not interview.owes_answer
        interview = rounds.asked(interview, question or "") if asks else interview
        try:
            return rounds.scored(rounds.heard(interview, text), _pairs(scores))
        except UsageError as error:  # nothing is recorded, so the next try must bring the question again
            again = rounds.answer_command(interview) + " --question 'The question'" * asks
            raise UsageError(error.reason, again, guard=error.guard) if interview.pending else error from None

    _change(wanted, answered)


@command.command()
@click.argument("text", metavar="FACT")
@click.option("--source", required=True, type=click.Path(exists=True), help="The file that shows it.")
@_scores
@_id
@output.json_option
def fact(text: str, source: str, scores: tuple[str, ...], wanted: str | None) -> None:
    """Record what was looked up. It is no round, and can move only `context` or `domain`."""
    root, file = lookup.adopted().path, Path(source).resolve()
    if not file.is_relative_to(root):
        raise UsageError(f"{source} is not in this repository.", "harness interview fact --help")
    cited = file.relative_to(root).as_posix()
    _change(wanted, lambda interview: rounds.learnt(interview, text, cited, _pairs(scores)))


@command.command()
@_id
@output.json_option
def form(wanted: str | None) -> None:
    """Print the form of the spec or the blueprint that `draft` takes."""
    repo = lookup.adopted()
    text = closing.form(repo, state.resolve(repo, wanted))
    output.show({"form": text}, text.rstrip())


@command.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--force", "reason", metavar="REASON", help="End it before it is ready. That is recorded.")
@_id
@output.json_option
def draft(file: BinaryIO, reason: str | None, wanted: str | None) -> None:
    """End the interview with its spec or blueprint, from FILE or standard input."""
    repo = lookup.adopted()
    interview = state.resolve(repo, wanted)
    data = b"" if file.isatty() else file.read(documents.MAX_YAML_BYTES + 1)
    _show_result(
        repo,
        closing.end(repo, interview.id, files.decode(data, "The draft", documents.MAX_YAML_BYTES), reason),
    )


@command.command()
@options.task_argument
@click.option("--question", default="", help="Default: the question that stopped the task's run.")
@click.option("--architect", is_flag=True, help="Reopen the active harness's interview, not the task's.")
@_agent
@output.json_option
def reopen(task_id: str | None, question: str, architect: bool, agent: str) -> None:
    """Open a task's interview again, at the question that its run could not settle."""
    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, "interview reopen")
    _go_on(repo, opening.reopen(repo, task, question, "architect" if architect else None), agent, "")


@command.command()
@_id
@output.json_option
def drop(wanted: str | None) -> None:
    """End an interview with no draft. Its file stays."""
    _change(wanted, rounds.dropped)


def _pairs(flags: tuple[str, ...]) -> list[tuple[str, str]]:
    return [flag.partition("=")[::2] for flag in flags]


def _change(wanted: str | None, change: Callable[[Interview], Interview]) -> None:
    repo = lookup.adopted()
    _show(repo, state.update(repo, state.resolve(repo, wanted).id, change))


def _show(repo: Repo, interview: Interview, *, whole: bool = False) -> None:
    data = replies.fields(interview)
    if interview.state == "ready":
        data["form"] = closing.form(repo, interview)
    if whole:
        data |= {"idea": interview.idea, "facts": interview.facts, "guidance": interview.guidance}
        data |= {"transcript": interview.rounds, "endings": interview.endings}
    output.show(data, [*replies.background(interview) * whole, *replies.reply(repo, interview)])


def _show_result(repo: Repo, interview: Interview) -> None:
    if interview.lane == "feature":
        task = lookup.resolve(repo, interview.result, "show")
        return show_draft(task, "Drafted")
    path, step = blueprints.path(repo, interview.result), replies.next_step(interview)
    data = {"name": interview.result, "blueprint": path, "next": step}
    output.show(
        data, [f"Drafted the blueprint {interview.result}: {path}", *replies.reply(repo, interview)[1:]]
    )


def _go_on(repo: Repo, interview: Interview, agent: str, model: str) -> None:
    if interview.ended or person.agent_mark() or not (agent or output.interactive()):
        return _show(repo, interview, whole=True)
    from harness.cli import conversation

    _show_result(repo, conversation.hold(repo, interview, agent, model))
