"""The decisions behind a new project, and how each is made: given, inferred, asked, or by default."""

import re
import sys
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from harness import files, hosts
from harness.config import Count
from harness.config.parsing import Table, parse_toml
from harness.errors import UsageError
from harness.starters import plans

FORMAT_VERSION = 1
# Names and versions go into commands, so they are held to plain words: a pattern, and an example.
_FORMS = {
    "name": (r"(?=.{1,50}$)[a-z][a-z0-9]*(-[a-z0-9]+)*", "order-desk"),
    "python": (r"3\.\d+(\.\d+)?", "3.13"),
    "host": ("|".join(hosts.NAMES), "claude"),
    "gate": (r"[\w-]+=\s*\S.*", "'test=make test'"),
}


class Answers(Table, frozen=True):
    version: int = FORMAT_VERSION
    name: str = ""
    purpose: str = ""
    plan: str = ""
    constraint: tuple[str, ...] = ()
    non_goal: tuple[str, ...] = ()
    package_manager: Literal["npm", "pnpm"] = "npm"
    python: str = f"{sys.version_info.major}.{sys.version_info.minor}"
    generator: str = ""
    ai: Literal["none", "assistant", "retrieval", "agent"] = "none"
    host: tuple[str, ...] = ()
    repairs: Count = 3
    eval_command: str = ""
    gate: tuple[str, ...] = ()
    context: Literal["brief", "capabilities"] = "brief"
    private: tuple[str, ...] = ()
    docs: Literal["minimal", "full"] = "minimal"
    land: Literal["merge", "pr"] = "merge"
    strictness: Literal["minimal", "standard", "strict"] = "standard"
    rule: tuple[str, ...] = ()
    ci: Literal["none", "github"] = "none"
    service: tuple[str, ...] = ()

    @property
    def has_ai(self) -> bool:
        return self.ai != "none"

    @property
    def chosen(self) -> plans.Plan:
        return plans.named(self.plan).using(self.package_manager)


def from_file(path: Path) -> dict[str, Any]:
    text = files.read_text(path)
    read = parse_toml(text, Answers, str(path), FORMAT_VERSION)
    return {key: getattr(read, key) for key in tomllib.loads(text) if key != "version"}


def checked(key: str, value: Any) -> Any:
    """The answer as it is kept, or a refusal that gives an example."""
    if key == "plan":
        if not value:
            raise UsageError("Name a plan with --plan.", "harness new --list", guard="new")
        return plans.named(value).letter
    if key in _FORMS:
        pattern, example = _FORMS[key]
        for each in value if isinstance(value, tuple) else [value]:
            if not re.fullmatch(pattern, each):
                reason = f"`{each}` will not do as the {key}." if each else f"No {key} was given or inferred."
                raise UsageError(reason, f"Give one such as --{key} {example}", guard="new")
    return value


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
