"""On a prompt: a person's whole-message command, or a hint. Wording alone never changes anything."""

from harness import files
from harness.git import spawn
from harness.hosts.protocol import Answer
from harness.locate import NO_TASK, Checkout
from harness.tasks import sessions
from harness.tasks.sessions import CHAT_COMMANDS, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call
    from harness.hooks.policy import Policy

# The first intent with a phrase in the prompt wins.
INTENTS = {
    "approve": "approve|approved|lgtm|go ahead|looks good",
    "land": "finish|merge|ship|land|done|complete|finished",
    "continue": "continue|resume|carry on|pick up|keep going|where were we",
    "change": "add|build|implement|fix|refactor|rewrite|migrate|create|change",
}
_APPROVE = (
    "Task {id} is a draft. Words approve nothing: the person sends `harness approve` as a whole message."
)
_PLAN = 'For more than a small edit, first: harness plan "TITLE" --scope GLOB --check COMMAND'
_START = "Task {id} is approved. Run `harness start {id}` before editing."
_HALTED = "Task {id} is halted until a person resumes it. `harness status` says why."
# By intent and by the state of this checkout's task; "none" is no task.
HINTS = {
    ("change", "none"): _PLAN,
    ("change", "draft"): _APPROVE,
    ("approve", "draft"): _APPROVE,
    ("continue", "draft"): _APPROVE,
    ("change", "approved"): _START,
    ("approve", "approved"): _START,
    ("continue", "approved"): _START,
    ("continue", "running"): "`harness status` gives the next step of task {id}.",
    ("land", "running"): "Only checks say that task {id} is done: `harness check`, then `harness finish`.",
    ("continue", "blocked"): _HALTED,
    ("continue", "reopen_required"): _HALTED,
}
_PUNCTUATION = str.maketrans(".,;:!?\"'`()\n\t", " " * 13)


def handle(call: "Call") -> Answer:
    if not call.event.from_person:
        sessions.note(call.session, call.checkout, "wake")
        return Answer()
    call.session.holds = 0
    home = call.bound_checkout
    task = home.sealed_task
    status = spawn.status(home)  # git looks for edits while we go on
    sessions.note(call.session, call.checkout, "prompt", sessions.head(call.checkout))
    answer = _answer(call)
    if not task:
        last_look = (files.stamp(sessions.seen_file(home, NO_TASK)) or (0,))[0]
        has_stashed = (files.stamp(sessions.stash_log(home)) or (-1,))[0] >= last_look
        if any(sessions.changed_at(home, entry[3:]) >= last_look for entry in status.fields()) or has_stashed:
            _record_hand_edits(home)
    elif news := _news_of_hand_edits(call.session, home, task, status):
        answer.context = f"{answer.context}\n{news}".strip()
    return answer


def _answer(call: "Call") -> Answer:
    from harness.graph import prompt_hook  # these load while git works
    from harness.hooks import policy as policies

    message = call.event.text.strip().strip("`").strip()
    if _is_command(message):
        lines = [line.strip().strip("`") for line in message.splitlines() if line.strip()]
        from harness.hooks import reserved

        # The guards against a model's own prompts look at how a message opens.
        if len(lines) == 1 or (all(map(_is_command, lines)) and reserved.opening(message)):
            from harness.hooks import chat

            return chat.carry_out_all(call, lines)
    policy = policies.load(call.checkout)
    if policy["profile"] == "minimal":
        return Answer()
    prompt_hook.build_if_missing(call.checkout)
    hint = prompt_hook.hint(message) or _hint(call, policy, message)
    return Answer(context=f"harness: {hint}" if hint and call.session.first_time(f"hint {hint}") else "")


def _is_command(line: str) -> bool:
    words = line[:200].lower().split()
    return words[:1] == ["harness"] and len(words) > 1 and words[1] in CHAT_COMMANDS


def _hint(call: "Call", policy: "Policy", message: str) -> str:
    if message.startswith(("/", "$")):  # a skill says what to do
        return ""
    text = f" {message[:2000].lower().translate(_PUNCTUATION)} "
    intent = next(
        (name for name, phrases in INTENTS.items() if any(f" {p} " in text for p in phrases.split("|"))), ""
    )
    waiting = [each for each in policy["waiting"] if each["id"] == call.session.task] or policy["waiting"]
    task = policy["task"] or (waiting[0] if len(waiting) == 1 else None)
    state, task_id = (task["state"], task["id"]) if task else ("none", "")
    return HINTS.get((intent, state), "").format(id=task_id)


def _news_of_hand_edits(session: Session, checkout: Checkout, task: str, status: spawn.Query) -> str:
    from harness.hooks import policy as policies

    last_look = files.stamp(sessions.seen_file(checkout, task))
    recorded = policies.recorded_edits(checkout, task)
    # An edit that the person has taken back is no longer in git's status.
    if not last_look or sessions.may_have_changed(checkout, status, last_look[0], *recorded):
        _record_hand_edits(checkout)
        recorded = policies.recorded_edits(checkout, task)
    newest = {path: edits[-1] for path, edits in recorded.items() if edits and edits[-1]["is_certain"]}
    untold = [path for path, edit in newest.items() if session.first_time(f"edit {edit['change']}")]
    if not untold:
        return ""
    from harness.wording import some

    return f"harness: the person has edited {some(untold, 10)}. Do not undo that."


def _record_hand_edits(checkout: Checkout) -> None:
    from contextlib import suppress

    from harness.errors import HarnessError
    from harness.git.repo import Repo
    from harness.tasks import lookup, standing

    repo = Repo(checkout.root, checkout.git_dir)
    with suppress(HarnessError):  # the next command names what is wrong
        standing.of(repo, lookup.current(repo), trees_needed=False)
