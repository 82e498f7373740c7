"""Opening or updating a pull request, through the forge's own program."""

import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

import msgspec

from harness import process
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.locate import BRANCH_PREFIX
from harness.redaction import redact

_SECONDS = 120


class PullRequest(msgspec.Struct, frozen=True):
    branch: str
    target: str
    title: str
    body: str
    keeps_text: bool = False
    """One that is open already stays as it is, since a person may have written it."""


def program_for(url: str, forge: str) -> str:
    """`gh`, `glab`, or empty when the one that fits is not installed."""
    fitting = {"github": ["gh"], "gitlab": ["glab"]}.get(_kind(url, forge), ["gh", "glab"])
    return next(filter(shutil.which, fitting), "")


def publish(repo: Repo, program: str, request: PullRequest) -> str:
    """Gives the address of the pull request. `--name=value` keeps a title from being read as an option."""
    return _with_gh(repo, request) if program == "gh" else _with_glab(repo, request)


def _with_gh(repo: Repo, request: PullRequest) -> str:
    text, head = [f"--title={request.title}", "--body-file=-"], f"--head={request.branch}"
    if found := _listed(repo, ["gh", "pr", "list", head, "--state=open", "--json=number,url"]):
        _run(repo, ["gh", "pr", "edit", str(found[0]["number"]), *text], request.body)
        return str(found[0]["url"])
    return _address(_run(repo, ["gh", "pr", "create", head, f"--base={request.target}", *text], request.body))


def _with_glab(repo: Repo, request: PullRequest) -> str:
    text = [f"--title={request.title}", f"--description={request.body}", "--yes"]
    source = f"--source-branch={request.branch}"
    if found := _listed(repo, ["glab", "mr", "list", source, "--output=json"]):
        _run(repo, ["glab", "mr", "update", str(found[0]["iid"]), *text])
        return str(found[0]["web_url"])
    return _address(_run(repo, ["glab", "mr", "create", source, f"--target-branch={request.target}", *text]))


def page_to_open(url: str, forge: str, request: PullRequest) -> str:
    """Where a person opens the pull request by hand; empty for a forge that we do not know."""
    web, branch, target = _web_address(url), quote(request.branch), quote(request.target)
    query = f"merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={target}"
    pages = {
        "github": f"{web}/compare/{target}...{branch}?expand=1",
        "gitlab": f"{web}/-/merge_requests/new?{query}",
    }
    return pages.get(_kind(url, forge), "") if web else ""


def _kind(url: str, forge: str) -> str:
    """`github`, `gitlab` or empty: what the config says, or else the remote's host name."""
    if forge != "auto":
        return forge
    host = _web_address(url).removeprefix("https://").partition("/")[0].lower()
    return next((name for name in ("github", "gitlab") if name in host), "")


def _web_address(url: str) -> str:
    """The repository's page, without any credentials that the remote's address holds."""
    parts = re.fullmatch(
        r"(?:\w+://)?(?:[^@/]+@)?([\w-]+(?:\.[\w-]+)+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/?", url
    )
    return f"https://{parts[1]}/{parts[2]}" if parts else ""


def _listed(repo: Repo, command: list[str]) -> list[dict[str, object]]:
    output = _run(repo, command)
    try:
        return msgspec.json.decode(output.strip() or "[]", type=list[dict[str, object]] | None) or []
    except msgspec.DecodeError:
        reason = (
            f"The branch is pushed, but `{' '.join(command[:3])}` printed no list: {redact(output)[:200]}"
        )
        raise HarnessError(reason, f"Upgrade {command[0]}, then ship again.", guard="forge") from None


def _address(output: str) -> str:
    return next(reversed(re.findall(r"https?://\S+", output)), "")


def _run(repo: Repo, command: list[str], stdin: str = "") -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, output, errors = (Path(folder, name) for name in ("in", "out", "errors"))
        source.write_text(stdin, encoding="utf-8")
        if not process.run(command, repo.path, output, seconds=_SECONDS, stdin=source, errors=errors).ok:
            cause = redact(errors.read_text(encoding="utf-8", errors="replace").strip()[-500:])
            reason = f"The branch is pushed, but `{' '.join(command[:3])}` failed: {cause}"
            fix = f"{command[0]} auth login && harness ship {repo.branch.removeprefix(BRANCH_PREFIX)}"
            raise HarnessError(reason, fix, guard="forge")
        return output.read_text(encoding="utf-8", errors="replace")
