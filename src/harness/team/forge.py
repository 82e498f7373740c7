"""Opening or updating a pull request through the forge's own program, in the repository's template."""

import re
import shutil
from pathlib import Path
from urllib.parse import quote, urlsplit

import msgspec
from markdown_it import MarkdownIt

from harness import process
from harness.errors import HarnessError
from harness.git import trees
from harness.git.refs import Remote
from harness.git.repo import Repo
from harness.redaction import redact
from harness.tasks import lookup, target
from harness.wording import ALLOW_ACTIONS

_SECONDS = 120
_FORGES = {"gh": "github", "glab": "gitlab"}
_ADDRESS = re.compile(r"(?:(\w+)://)?(?:[^@/]+@)?(\w[\w.-]+)(:\d+(?=/))?(?(1)/|:)/*(.+?)(?:\.git)?/?")
_SSH_ONLY = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_NO_LOGIN = r"HTTP 401|401 (?:Unauthorized|\{)|auth login"
_ACTIONS_MAY_NOT = "not permitted to create or approve pull requests"

_BEGIN, _END = "<!-- harness:begin -->", "<!-- harness:end -->"
_GITHUB_FOLDERS = (".github/", "", "docs/")  # in the order in which GitHub looks
_TEMPLATE_NAME = "pull_request_template"
_GITLAB_FOLDER = ".gitlab/merge_request_templates"
_ASKS_WHAT = re.compile(r"descri|summary|overview|\bwhat\b|^\W*(?:proposed )?changes?\b", re.IGNORECASE)
_TRAILERS = re.compile(r"(?:\A|\n\n)((?:[\w-]+: .*(?:\n|\Z))+)\Z")


class PullRequest(msgspec.Struct, frozen=True):
    branch: str
    target: str
    title: str
    body: str
    keeps_text: bool = False
    """One that is open already stays as it is, since a person may have written it."""


def program_for(url: str, forge: str) -> str:
    """`gh`, `glab`, or empty when none that fits is installed."""
    installed = [name for name in _FORGES if shutil.which(name)]
    if kind := _kind(url, forge):
        return next((name for name in installed if _FORGES[name] == kind), "")
    # Only a login shows whose host this is. Aimed at another forge, a program could send it a token.
    status = ["auth", "status", *_host_option(_web_address(url))]
    return next((name for name in installed if _captured([name, *status], Path.home())[0].ok), "")


def publish(repo: Repo, program: str, request: PullRequest) -> str:
    """Open or update the pull request, and give its address."""
    remote = _remote(repo)
    template = _template(remote, _FORGES[program])
    client = _Client(repo, program, _web_address(remote.url or "") or _web_address(remote.rewritten_url()))
    return (_with_gh if program == "gh" else _with_glab)(client, request, template)


def description(repo: Repo, request: PullRequest) -> str:
    """The body in the repository's template, for a person who opens the pull request by hand."""
    remote = _remote(repo)
    kind = _kind(remote.url or "", target.without_task(repo).config.team.forge)
    return fill_template(_template(remote, kind), request.body)


def _remote(repo: Repo) -> Remote:
    return Remote(repo, target.without_task(repo).config.team.remote)


def _template(remote: Remote, kind: str) -> str:
    """The target's, as on the forge: the work does not choose what it is asked."""
    goal = target.without_task(remote.repo)
    return read_template(remote.repo, remote.repo.commit_id(remote.tracking(goal.name)) or goal.tip, kind)


def _with_gh(gh: "_Client", request: PullRequest, template: str) -> str:
    head = f"--head={request.branch}"  # `--name=value` keeps a value from being read as an option
    fields = [f"--base={request.target}", f"--title={request.title}", "--body-file=-"]
    listed = gh.listed("pr", "list", head, "--state=open", "--json=number,url,body,isCrossRepository")
    # A fork may have a branch of the same name.
    if found := next((each for each in listed if not each.get("isCrossRepository")), None):
        body = fill_template(template, request.body, str(found.get("body") or ""))
        if not request.keeps_text:
            gh.run("pr", "edit", str(found["number"]), *fields, stdin=body)
        return str(found["url"])
    return _address(gh.run("pr", "create", head, *fields, stdin=fill_template(template, request.body)))


def _with_glab(glab: "_Client", request: PullRequest, template: str) -> str:
    source = f"--source-branch={request.branch}"
    listed = glab.listed("mr", "list", source, "--output=json")
    found = next((it for it in listed if it.get("source_project_id") == it.get("target_project_id")), {})
    body = fill_template(template, request.body, str(found.get("description") or ""))
    fields = [
        f"--target-branch={request.target}",
        f"--title={request.title}",
        f"--description={body}",
        "--yes",
    ]
    if found:
        if not request.keeps_text:
            glab.run("mr", "update", str(found["iid"]), *fields)
        return str(found["web_url"])
    head = [f"--head={glab.address}"] if glab.address else []
    return _address(glab.run("mr", "create", source, *head, *fields))


def page_to_open(url: str, forge: str, request: PullRequest) -> str:
    """Where a person opens the pull request by hand; empty for a forge that we do not know."""
    web, branch, base = _web_address(url), quote(request.branch), quote(request.target)
    query = f"merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={base}"
    pages = {
        "github": f"{web}/compare/{base}...{branch}?expand=1",
        "gitlab": f"{web}/-/merge_requests/new?{query}",
    }
    return pages.get(_kind(url, forge), "") if web else ""


def _kind(url: str, forge: str) -> str:
    """`github`, `gitlab` or empty: what the config says, or else the remote's host name."""
    if forge != "auto":
        return forge
    host = urlsplit(_web_address(url)).hostname or ""
    return next((name for name in _FORGES.values() if name in host), "")


def _web_address(url: str) -> str:
    """The repository's page, without any credentials that the remote's address holds."""
    if not (parts := _ADDRESS.fullmatch(url)):
        return ""
    scheme, host, port, path = parts.groups("")
    if scheme in ("http", "https"):
        return f"{scheme}://{host}{port}/{path}"
    host = _behind_ssh_alias(host)
    return f"https://{host}/{path}" if "." in host else ""


def _host_option(address: str) -> list[str]:
    return ["--hostname", host] if (host := urlsplit(address).hostname) else []


def _behind_ssh_alias(name: str) -> str:
    """People with two accounts give a forge a second name in their SSH config. `-G` connects to nothing."""
    said = _captured(["ssh", "-G", name], Path.home())[1] if shutil.which("ssh") else ""
    host = found[1] if (found := re.search(r"(?m)^hostname (\S+)", said)) else name
    return _SSH_ONLY.get(host, host)


def _address(output: str) -> str:
    return next(reversed(re.findall(r"https?://\S+", output)), "")


class _Client(msgspec.Struct, frozen=True):
    """`gh` or `glab`, aimed at the remote that has the branch. They would prefer one named `upstream`."""

    repo: Repo
    program: str
    address: str

    def listed(self, *arguments: str) -> list[dict[str, object]]:
        output = self.run(*arguments)
        try:
            return msgspec.json.decode(output.strip() or "[]", type=list[dict[str, object]] | None) or []
        except msgspec.DecodeError:
            problem = f"printed no list: {redact(output)[:200]}"
            raise self._failure(arguments, problem, f"Upgrade {self.program}, then: ") from None

    def run(self, *arguments: str, stdin: str = "") -> str:
        command = [self.program, *arguments, *([f"--repo={self.address}"] if self.address else [])]
        exit_, output, errors = _captured(command, self.repo.path, stdin)
        if exit_.ok:
            return output
        if exit_.stopped == "time":
            raise self._failure(arguments, f"gave no answer in {_SECONDS} seconds.")
        cause = " ".join(redact(errors or output).split())[-500:] or f"it exited with {exit_.code}."
        raise self._failure(arguments, f"failed: {cause}", self._remedy(cause))

    def _remedy(self, cause: str) -> str:
        if _ACTIONS_MAY_NOT in cause:
            return f"First {ALLOW_ACTIONS}. Then: "
        if re.search(_NO_LOGIN, cause):
            return " ".join([self.program, "auth", "login", *_host_option(self.address), "&& "])
        return ""

    def _failure(self, arguments: tuple[str, ...], problem: str, remedy: str = "") -> HarnessError:
        reason = f"The branch is pushed, but `{self.program} {' '.join(arguments[:2])}` {problem}"
        task = lookup.current(self.repo)
        return HarnessError(reason, f"{remedy}harness ship {task.id if task else ''}".strip(), guard="forge")


def _captured(command: list[str], folder: Path, stdin: str = "") -> tuple[process.Exit, str, str]:
    with process.scratch() as scratch:
        source, output, errors = (scratch / name for name in ("in", "out", "errors"))
        source.write_bytes(stdin.encode(errors="replace"))
        exit_ = process.run(command, folder, output, seconds=_SECONDS, stdin=source, errors=errors)
        return exit_, output.read_text("utf-8", "replace"), errors.read_text("utf-8", "replace")


def read_template(repo: Repo, commit: str, forge: str) -> str:
    """The template that the forge applies, or else the only one that it offers. Empty when there is none."""

    def inside(folder: str) -> dict[str, str]:
        return {name.lower(): folder + name for name in trees.names_in(repo, commit, folder)}

    single, folders = [], []
    for names in map(inside, _GITHUB_FOLDERS if forge != "gitlab" else ()):
        single += [names[each] for each in (f"{_TEMPLATE_NAME}.md", f"{_TEMPLATE_NAME}.txt") if each in names]
        folders += [names[_TEMPLATE_NAME]] if _TEMPLATE_NAME in names else []
    for folder in [*folders, *([_GITLAB_FOLDER] if forge != "github" else [])]:
        offered = {name: path for name, path in inside(f"{folder}/").items() if name.endswith(".md")}
        single += [path for name, path in offered.items() if name == "default.md" or len(offered) == 1]
    content = repo.read(commit, single[0]) if single else None
    return (content or b"").decode("utf-8-sig", errors="replace")


def fill_template(template: str, description: str, present: str = "") -> str:
    """`present` is the body that the pull request has now. What people wrote or ticked in it stays.

    Trailers go last, where git finds them in a squash merge's message.
    """
    ours, trailers = _split_trailers(description)
    block = f"{_BEGIN}\n{ours}\n{_END}"
    before, _, rest = present.replace("\r\n", "\n").partition(_BEGIN)
    if _END in rest:
        keys = tuple(f"{line.partition(':')[0]}:" for line in trailers.splitlines())
        after, earlier = _split_trailers(rest.partition(_END)[2])
        theirs = [line for line in earlier.splitlines() if not line.startswith(keys)]
        return f"{before}{block}{after}\n\n" + "\n".join([*theirs, *trailers.splitlines(), ""])
    if not template.strip():
        return description
    lines = template.replace("\r\n", "\n").split("\n")
    at = _place_in_template(lines)
    parts = ("\n".join(lines[:at]), block, "\n".join(lines[at:]), trailers)
    return "\n\n".join(filter(None, (part.strip("\n") for part in parts))) + "\n"


def _split_trailers(text: str) -> tuple[str, str]:
    """The text before its trailers, and those."""
    text = text.rstrip()
    found = _TRAILERS.search(text)
    return (text[: found.start()], found[1]) if found else (text, "")


def _place_in_template(lines: list[str]) -> int:
    """The end of the section that asks what the change is; else the top."""
    tokens = MarkdownIt("commonmark").parse("\n".join(lines))
    headings = [
        (token.map[0], tokens[number + 1].content)
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]
    ends = [row for row, _ in headings[1:]] + [len(lines)]
    return next((end for (_, title), end in zip(headings, ends, strict=False) if _ASKS_WHAT.search(title)), 0)
