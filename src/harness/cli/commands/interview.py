"""`harness interview`: the steps that an agent calls, and the same interview in a plain terminal."""

import re
import select
import shlex
import sys
from collections.abc import Callable
from difflib import get_close_matches
from typing import BinaryIO

import click

from harness import files, typed_paths
from harness.cli import options, output
from harness.cli.commands.plan import show_draft
from harness.errors import UsageError, WaitingError
from harness.git.repo import Repo
from harness.interview import blueprints, closing, documents, opening, replies, rounds, state
from harness.interview.headless import Interviewer
from harness.interview.state import Interview
from harness.tasks import lookup, person

_id = click.option("--id", "wanted", metavar="ID", help="The interview. Default: the only open one.")
_architect = click.option("--architect", is_flag=True, help="Design agents and skills, not a change.")
_existing = click.option(
    "--existing/--new",
    default=None,
    help="Whether there is code to ask about. Default: detected.",
)
_agent = click.option(
    "--agent", default="", metavar="NAME", help="Who asks: a host such as claude, or one from [agents]."
)
_scores = click.option(
    "--score", "scores", multiple=True, metavar="NAME=0..1", help="How clear one dimension now is. Repeats."
)

_HINT = "Type an answer. /done writes the draft from what is known, and /quit pauses."


class _TalkByDefault(click.Group):
    """Arguments that name no step go to `talk`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Someone's words may begin with a dash, as a list does. The space is stripped again later.
        words = [f" {word}" if re.match(r"-[^=\s]*\s", word) else word for word in args if word != "--json"]
        first = words[0] if words else ""
        if first in (*self.commands, *ctx.help_option_names) or ctx.resilient_parsing:
            return super().parse_args(ctx, words)
        # A slip of the hand should not become an idea, and a paid session.
        if words == ["help"]:
            return super().parse_args(ctx, ["--help"])
        if first.isalpha() and (close := get_close_matches(first.lower(), self.commands, n=1)):
            reason = f"No such step `{first}`. Did you mean `{close[0]}`? If it begins your idea, use `talk`."
            raise UsageError(reason, shlex.join(["harness", "interview", "talk", *words]))
        return super().parse_args(ctx, ["talk", *words])


@click.group("interview", cls=_TalkByDefault)
def command() -> None:
    """Turn a vague idea into a draft spec, or a repository into a blueprint, one question a round.

    \b
      harness interview "Build a release checklist assistant"
      harness interview --architect "A team for the release tooling"

    In a terminal, your coding agent asks and you type; see `harness interview talk --help`. Inside the agent,
    use /harness-interview, which calls the steps below. After each answer the agent scores how clear the
    goal, the constraints and so on are, from 0 to 1. The draft is written once those dimensions reach about
    0.8.
    """


@command.command()
@click.argument("idea", nargs=-1)
@_architect
@_existing
@_id
@_agent
@click.option("--model", default="", metavar="NAME", help="The interviewer's model.")
def talk(
    idea: tuple[str, ...], architect: bool, existing: bool | None, wanted: str | None, agent: str, model: str
) -> None:
    """Be interviewed in this terminal (the default).

    \b
      harness interview "Add a dark mode" --agent codex
      harness interview        go on with the open one

    Type /done to end early, or /quit to go on another time. With no terminal it only prints where the
    interview stands, unless --agent is given: then each line of standard input is an answer.
    """
    repo = lookup.adopted()
    if idea:
        interview = opening.start(repo, " ".join(idea), "architect" if architect else "feature", existing)
    elif architect and not wanted:
        interview = opening.default_architect(repo)
    else:
        interview = state.resolve(repo, wanted)
    _talk_or_show(repo, interview, agent, model)


@command.command()
@click.argument("words", metavar="IDEA", nargs=-1, required=True)
@_architect
@_existing
def start(words: tuple[str, ...], architect: bool, existing: bool | None) -> None:
    """Begin one, and print what the repository answers.

    \b
      harness interview start 'Add a dark mode'
    """
    repo, idea = lookup.adopted(), " ".join(words)
    _show(repo, opening.start(repo, idea, "architect" if architect else "feature", existing), whole=True)


@command.command()
@_id
def status(wanted: str | None) -> None:
    """Print an interview so far, and its next step.

    \b
      harness interview status --id feature-add-a-dark
    """
    repo = lookup.adopted()
    _show(repo, state.resolve(repo, wanted), whole=True)


@command.command("list")
def list_() -> None:
    """List the interviews, the open ones first.

    \b
      harness interview list --json
    """
    found, faults = state.listed(lookup.adopted())
    found.sort(key=lambda each: each.ended)
    rows = [f"{each.id}  {each.state:5}  {' '.join(each.idea.split())[:70]}" for each in found]
    notices = [fault.reason for fault in faults]
    data = {"interviews": [replies.fields(each) for each in found], "notices": notices}
    output.show(data, [*rows, *notices] or "There are no interviews.")


@command.command()
@click.argument("question")
@_id
def ask(question: str, wanted: str | None) -> None:
    """Record this round's question.

    \b
      harness interview ask 'Who uses the checklist, and when?'

    Another session can then take the interview up at this question.
    """
    _change(wanted, lambda interview: rounds.with_question(interview, question))


@command.command(context_settings={"ignore_unknown_options": True})  # an answer may be a flag, or -1
@click.argument("text", metavar="ANSWER")
@_scores
@click.option("--question", help="The question, if `ask` did not record it.")
@_id
def answer(text: str, scores: tuple[str, ...], question: str | None, wanted: str | None) -> None:
    """Record the person's answer and the scores after it.

    \b
      harness interview answer 'Maintainers, before each tag' --score goal=0.7

    A dimension that is not named keeps its score. With `-` as ANSWER it reads standard input.
    """
    if text == "-":
        text = files.decode(sys.stdin.buffer.read(files.MAX_TEXT_BYTES + 1), "The answer")

    _change(wanted, lambda interview: rounds.with_round(interview, question, text, _pairs(scores)))


@command.command()
@click.argument("text", metavar="FACT")
@click.option("--source", required=True, type=click.Path(exists=True), help="The file that shows it.")
@_scores
@_id
def fact(text: str, source: str, scores: tuple[str, ...], wanted: str | None) -> None:
    """Record something that was found in the repository.

    \b
      harness interview fact 'Themes are CSS variables' --source web/theme.css

    It uses up no round, and can change only the score of `context` or `domain`.
    """
    cited = typed_paths.resolved(lookup.adopted(), source)
    if cited is None:
        raise UsageError(f"{source} is not in this repository.", "harness interview fact --help")
    _change(wanted, lambda interview: rounds.with_fact(interview, text, cited or ".", _pairs(scores)))


@command.command()
@_id
def form(wanted: str | None) -> None:
    """Print the spec or blueprint to fill in for `draft`.

    \b
      harness interview form > draft.md
    """
    repo = lookup.adopted()
    text = closing.form(repo, state.resolve(repo, wanted))
    output.show({"form": text}, text.rstrip())


@command.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--force", "reason", metavar="REASON", help="End it before it is ready. That is recorded.")
@_id
def draft(file: BinaryIO, reason: str | None, wanted: str | None) -> None:
    """End the interview with its filled-in form.

    \b
      harness interview draft draft.md
      harness interview draft --force 'Enough to begin' < draft.md

    It makes a draft task, or a blueprint. Without FILE it reads standard input.
    """
    repo = lookup.adopted()
    interview = state.resolve(repo, wanted)
    data = b"" if file.isatty() else file.read(documents.MAX_YAML_BYTES + 1)
    text = files.decode(data, "The draft", documents.MAX_YAML_BYTES)
    _show_result(repo, closing.end(repo, interview.id, text, reason))


@command.command()
@options.task_argument
@click.option("--question", default="", help="Default: the question that stopped the task's run.")
@click.option("--architect", is_flag=True, help="Reopen the active harness's interview, not the task's.")
@_agent
def reopen(task_id: str | None, question: str, architect: bool, agent: str) -> None:
    """Open a task's interview again, for one question.

    \b
      harness interview reopen round-half
      harness interview reopen round-half --question 'Negative amounts too?'

    ID is the task's. `harness run` names this command when it stops at an unclear spec.
    """
    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, "interview reopen")
    _talk_or_show(repo, opening.reopen(repo, task, question, "architect" if architect else None), agent, "")


@command.command()
@_id
def drop(wanted: str | None) -> None:
    """End an interview with no draft. Its file stays.

    \b
      harness interview drop --id feature-add-a-dark
    """
    _change(wanted, rounds.dropped)


def _pairs(flags: tuple[str, ...]) -> list[tuple[str, str]]:
    return [flag.partition("=")[::2] for flag in flags]


def _change(wanted: str | None, change: Callable[[Interview], Interview]) -> None:
    repo = lookup.adopted()
    _show(repo, rounds.update(repo, state.resolve(repo, wanted).id, change))


def _show(repo: Repo, interview: Interview, *, whole: bool = False) -> None:
    data = replies.fields(interview)
    if interview.state == "ready":
        data["form"] = closing.form(repo, interview)
    if whole:
        data |= {"idea": interview.idea, "facts": interview.facts, "guidance": interview.guidance}
        data |= {"transcript": interview.rounds, "endings": interview.endings}
    background = replies.background(interview) if whole else []
    output.show(data, [*background, *replies.reply(repo, interview)])


def _show_result(repo: Repo, interview: Interview) -> None:
    if interview.lane == "feature":
        task = lookup.resolve(repo, interview.result, "show")
        return show_draft(task, "Drafted")
    path, step = blueprints.path(repo, interview.result), replies.next_step(interview)
    data = {"name": interview.result, "blueprint": path, "next": step}
    output.show(
        data, [f"Drafted the blueprint {interview.result}: {path}", *replies.reply(repo, interview)[1:]]
    )


def _talk_or_show(repo: Repo, interview: Interview, agent: str, model: str) -> None:
    if interview.ended or person.agent_mark() or not (agent or output.interactive()):
        return _show(repo, interview, whole=True)
    _show_result(repo, _converse(repo, interview, agent, model))


def _converse(repo: Repo, interview: Interview, agent: str, model: str) -> Interview:
    """The interview once it has ended. A pause raises WaitingError."""
    interviewer, reason = Interviewer(repo, agent, model), "It reached the limit of rounds."
    output.progress(f"Interview {interview.id}\n{_HINT}")
    while interview.pending or not (interview.ready or rounds.exhausted(interview)):
        if interview.pending is None or interview.pending.answer:
            output.progress(f"Waiting for {interviewer.route.agent}...")
            interview = interviewer.advance(interview)
            continue
        number, question = len(interview.rounds) + 1, interview.pending.question
        output.progress(f"\n{replies.standing(interview)}\nRound {number}: {question}")
        typed = _read_answer()
        if typed.lower() in ("/quit", "/exit"):
            again = interviewer.resume_command(interview)
            raise WaitingError("Paused. Your answers are saved.", again, guard="interview")
        if typed.lower() == "/done":
            reason = "The person ended it."
            break
        interview = _recorded(repo, interview, typed)
    output.progress(f"{replies.standing(interview)}. Writing the draft.")
    return interviewer.conclude(interview, reason)


def _recorded(repo: Repo, interview: Interview, answer: str) -> Interview:
    try:
        return rounds.update(repo, interview.id, lambda current: rounds.with_answer(current, answer))
    except UsageError as error:  # the question is asked again
        output.progress(error.reason)
        return interview


def _read_answer() -> str:
    while True:
        line = _read_line("> ")
        if not line:
            return "/quit"
        if line.strip().lower() in ("/help", "/?"):
            output.progress(_HINT)
        elif line.strip():
            return (line + _rest_of_paste()).strip()


def _rest_of_paste() -> str:
    """The further lines of a paste, each of which would otherwise answer a question not yet seen."""
    if not _is_line_waiting():
        return ""
    output.progress("(Several lines. End them with an empty one.)")
    lines = []
    while (line := _read_line("")) and (line.strip() or _is_line_waiting()):
        lines.append(line)
    return "".join(lines)


def _is_line_waiting() -> bool:
    # Piped input holds one answer a line, and on Windows `select` takes only sockets.
    return (
        sys.platform != "win32" and sys.stdin.isatty() and bool(select.select([sys.stdin], [], [], 0.05)[0])
    )


def _read_line(prompt: str) -> str:
    click.echo(prompt, nl=False, err=True)
    return sys.stdin.buffer.readline(files.MAX_TEXT_BYTES).decode(errors="replace")
