"""How each answer is come by: given, inferred, asked, or its default."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from harness.errors import UsageError
from harness.starters import plans
from harness.starters.answers import Answers, checked


class Question(msgspec.Struct, frozen=True):
    group: str
    key: str
    text: str
    applies: Callable[[Answers], bool] = lambda answers: True
    only: str = ""  # when it applies, in words
    asked: Callable[[Answers], bool] = lambda answers: True  # else only a flag or the file answers it

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")

    @property
    def choices(self) -> tuple[str, ...]:
        kind: object = Answers.__annotations__[self.key]
        return get_args(kind) if get_origin(kind) is Literal else ()

    @property
    def default(self) -> Any:
        return getattr(Answers(), self.key)

    @property
    def repeats(self) -> bool:
        return isinstance(self.default, tuple)


def _on(letter: str) -> Callable[[Answers], bool]:
    return lambda answers: answers.chosen.letter == letter


def _has_ai(answers: Answers) -> bool:
    return answers.has_ai


QUESTIONS = (
    Question("Identity", "name", "The project's name, in small letters, digits and hyphens"),
    Question("Identity", "purpose", "What it is, and for whom, in a sentence"),
    Question("Plan", "plan", "The plan to build from, by letter or name"),
    Question("Constraints", "constraint", "Something that must always hold"),
    Question("Constraints", "non_goal", "Something that the product will not do"),
    Question(
        "Runtime", "package_manager", "The package manager", lambda each: each.chosen.on_node, "Node plans"
    ),
    Question("Runtime", "python", "The version of Python", _on("G"), "plan G"),
    Question("Runtime", "generator", "A command that fills the empty project folder", _on("K"), "plan K"),
    Question("AI profile", "ai", "How the product itself uses a language model"),
    Question("Orchestration", "host", "An agent program to set up"),
    Question("Evaluation", "gate", "A further gate, as NAME=COMMAND", asked=_on("K")),
    Question(
        "Evaluation", "eval_command", "The command that answers an eval case", _has_ai, "products with --ai"
    ),
    Question(
        "Context", "context", "`capabilities` gives agents a page of promises for each part of the code"
    ),
    Question("Context", "private", "A path whose content only a local model may see", asked=_has_ai),
    Question("Documentation", "docs", "`full` adds an architecture page and a first decision record"),
    Question(
        "Handoff and recovery", "land", "Whether finished tasks are merged locally or become pull requests"
    ),
    Question(
        "Handoff and recovery", "repairs", "How often an agent may try again before a person takes over"
    ),
    Question(
        "Quality rules", "strictness", "`strict` needs a task for every edit; `minimal` only guards edits"
    ),
    Question("Quality rules", "rule", "A rule for agents, for AGENTS.md"),
    Question("External tools", "ci", "Where `harness verify` runs on pull requests"),
    Question("External tools", "service", "An outside service that it relies on"),
)
_AI_WORDS = {
    "retrieval": r"RAG|(?i:semantic search|embeddings)",
    "agent": r"(?i:agentic|tool[- ]calling|(AI|LLM) agents?)",
    "assistant": r"AI|LLMs?|(?i:chat ?bot)",
}
Ask = Callable[[Question], Any]


def settle(
    given: dict[str, Any], folder: Path, installed: list[str], ask: Ask | None
) -> tuple[Answers, dict[str, Any]]:
    """Every answer, and those among them that were inferred."""
    answers, inferred = Answers(), {}
    for question in QUESTIONS:
        key = question.key
        if not question.applies(answers):
            if given.get(key, question.default) != question.default:
                raise UsageError(
                    f"{question.flag} is only for {question.only}.", "Leave it out.", guard="new"
                )
            continue
        if key in given:
            value = given[key]
        elif value := _inferred(key, answers, folder, installed):
            inferred[key] = value
        else:
            value = ask(question) if ask and question.asked(answers) else question.default
        answers = msgspec.structs.replace(answers, **{key: checked(key, value)})
    return answers, inferred


def _inferred(key: str, so_far: Answers, folder: Path, installed: list[str]) -> Any:
    """Empty where nothing can be inferred."""
    match key:
        case "name":
            plain = unicodedata.normalize("NFKD", folder.name).encode("ascii", "ignore").decode().lower()
            return "-".join(re.findall("[a-z0-9]+", plain)).lstrip("0123456789-")
        case "host":
            return tuple(installed)
        case "python":
            return so_far.python
        case "plan" if plan := plans.suggested_by(so_far.purpose):
            return plan.letter
        case "ai":
            return next(
                (ai for ai, words in _AI_WORDS.items() if re.search(rf"\b({words})\b", so_far.purpose)), ""
            )
        case "context" if so_far.chosen.parts:
            return "capabilities"
    return ""
