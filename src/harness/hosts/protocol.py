"""The neutral terms between a host and the rest. Hooks load this, so it imports nothing."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal, Protocol

    from harness.hosts.session import Request

    Payload = dict[str, Any]
    Kind = Literal["start", "prompt", "edit", "call", "tool", "plan", "subagent", "stop"]

    class Host(Protocol):
        TITLE: str
        PROGRAM: str
        VENDOR: str  # whose models it runs; empty when it runs anyone's
        MODELS: dict[str, str]  # by model class; a class that is left out gets the host's own default
        MARKS: tuple[str, ...]  # the variables that it sets for its agent's shell
        WIRING: "Wiring"

        def parse(self, payload: Payload) -> "Event | None": ...
        def reply(self, event: "Event", answer: "Answer") -> Payload: ...
        def launch(self, request: Request, scratch: str) -> "Launch": ...
        def read(self, record: Payload, tally: "Tally") -> None: ...


class Event:
    """One thing that happened in a session.

    start     a session began, or goes on after compaction
    prompt    `text` was sent; `from_person` is false for what the host or a hook sends
    edit      `paths` are about to be written; by an MCP tool, with `arguments`
    call      any other tool is about to run, with `arguments`
    tool      a tool has run; `paths` is empty for a shell command
    plan      a person accepted the host's plan dialog, which held `text`
    subagent  the subagent `agent` ended with `text`
    stop      the agent is about to end its turn
    """

    def __init__(
        self,
        kind: "Kind",
        name: str,
        session: str,
        cwd: str,
        *,
        tool: str = "",
        paths: "Sequence[str]" = (),
        text: str = "",
        agent: str = "",
        from_person: bool = False,
    ) -> None:
        self.kind = kind
        self.name = name  # the host's own name for it
        self.session = session
        self.cwd = cwd
        self.tool = tool
        self.paths = paths
        self.text = text
        self.agent = agent
        self.from_person = from_person
        self.takes_context = True  # false where the host drops `Answer.context`
        self.arguments: object = None
        self.parent_folder = ""  # in a subagent: where its session began
        self.scheduled: Sequence[str] = ()  # prompts that the host will send later, as if they were typed
        self.background: dict[str, str] = {}  # at a stop: the kind of each job that still runs, by its id


class Answer:
    def __init__(self, *, refusal: str = "", context: str = "", notice: str = "") -> None:
        self.refusal = refusal  # denies an edit or a call, or holds a stop
        self.context = context  # for the model
        self.notice = notice  # for the person


class Wiring:
    """Where a host looks for what the harness installs."""

    def __init__(
        self,
        *,
        project_file: str,
        user_folder: str,
        user_file: str,
        skills: str,
        settings: "Payload | None" = None,
        bridge: str = "",
        home_variable: str = "",
        agents: str = "",
        instructions: tuple[str, str] | None = None,
        trust: str = "",
        signs: tuple[str, ...] = (),
    ) -> None:
        self.project_file = project_file  # from the repository's root
        self.user_folder = user_folder  # from the home folder
        self.home_variable = home_variable  # when set, it replaces `user_folder`
        self.user_file = user_file  # from `user_folder`
        self.settings = settings or {}  # JSON to merge into that file, or
        self.bridge = bridge  # the asset to copy there
        self.skills = skills
        self.agents = agents
        self.instructions = instructions  # a file and its line that imports AGENTS.md, if it needs one
        self.trust = trust  # what a person must do once before the project's hooks run
        self.signs = signs  # root files, besides its folder, that show a repository uses it


class Launch:
    """How to start a headless session. The prompt always goes to standard input."""

    def __init__(
        self,
        arguments: list[str],
        env: dict[str, str] | None = None,
        files: dict[str, str] | None = None,
        statuses: dict[int, int] | None = None,
        if_offered: str = "",
    ) -> None:
        self.arguments = arguments
        self.env = env or {}
        self.files = files or {}  # text by path, to write first
        self.statuses = statuses or {}  # the HTTP status that an exit code stands for
        self.if_offered = if_offered  # a flag that only some versions have


class Tally:
    """What the records of a headless session have said so far."""

    def __init__(self) -> None:
        self.text = ""  # the last message
        self.action = ""  # the last thing done, for a person who watches
        self.commands: list[str] = []
        self.model = ""
        self.tokens: dict[str, int] = {}  # by message, since some hosts repeat one
        self.cost: float | None = None
        self.complete = False  # the host said that the turn is over
        self.error = ""
        self.status = 0  # the HTTP status behind `error`
        self.retry_after: float | None = None

    def used(self, tool: str, *, command: str = "", path: str = "") -> None:
        self.action = f"$ {command}" if command else f"{tool} {path}"
        if command:
            self.commands.append(command)

    def said(self, text: str) -> None:
        self.text = self.action = text

    def spent(self, tokens: int, cost: float | None = None, *, message: str = "") -> None:
        self.tokens[message or str(len(self.tokens))] = tokens
        if cost:  # hosts say 0 for a model whose price they do not know
            self.cost = (self.cost or 0) + cost

    def ended(self, error: str = "", status: int = 0) -> None:
        self.complete, self.error, self.status = True, error, status


def hook_commands(host: str, level: str = "") -> dict[str, str]:
    """A handler's commands, by key. A missing or crashing program must not exit 2 or more: hosts read that
    as a denial, and some then loop.

    On Windows only Claude Code runs hooks in Git's shell. The others use PowerShell, and 5.1 has no `||`.
    """
    call = f"harness-hook {host} {level}".rstrip()
    if host == "claude":
        return {"command": f"{call} || exit 1"}
    if host == "codex":  # it falls back on cmd.exe, which has no `;`. Both give 1 for a missing program
        return {"command": f"{call} || exit 1", "commandWindows": call}
    return {"command": f"{call}; exit 0"}
