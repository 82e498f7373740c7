"""Opening or updating a pull request, through the forge's own program."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

import msgspec

from harness import process
from harness.errors import HarnessError
from harness.git import Repo
from harness.redaction import redact

_SECONDS = 120


class PullRequest(msgspec.Struct, frozen=True):
    branch: str
    target: str
    title: str
    body: str


def program_for(url: str, forge: str) -> str:
    """`gh`, `glab`, or empty when the one that fits is not installed."""
    host = _web_address(url).split("/")[2:3] or [""]
    named = forge if forge != "auto" else next((name for name in ("github", "gitlab") if name in host[0]), "")
    fitting = {"github": ["gh"], "gitlab": ["glab"]}.get(named, ["gh", "glab"])
    return next(filter(shutil.which, fitting), "")


def publish(repo: Repo, program: str, request: PullRequest) -> str:
    """Gives the address of the pull request."""
    # `--name=value` keeps a title that begins with a dash from being read as an option.
    title = f"--title={request.title}"
    if program == "gh":
        found = _run(
            repo, ["gh", "pr", "list", f"--head={request.branch}", "--state=open", "--json=number,url"]
        )
        for existing in _listed(found):
            _run(repo, ["gh", "pr", "edit", str(existing["number"]), title, "--body-file=-"], request.body)
            return str(existing["url"])
        where = [f"--head={request.branch}", f"--base={request.target}"]
        return _address(_run(repo, ["gh", "pr", "create", *where, title, "--body-file=-"], request.body))
    body = f"--description={request.body}"
    for existing in _listed(
        _run(repo, ["glab", "mr", "list", f"--source-branch={request.branch}", "--output=json"])
    ):
        _run(repo, ["glab", "mr", "update", str(existing["iid"]), title, body, "--yes"])
        return str(existing["web_url"])
    where = [f"--source-branch={request.branch}", f"--target-branch={request.target}"]
    return _address(_run(repo, ["glab", "mr", "create", *where, title, body, "--yes"]))


def page_to_open(url: str, request: PullRequest) -> str:
    """Where a person opens the pull request by hand; empty for a forge that we do not know."""
    web, branch, target = _web_address(url), quote(request.branch), quote(request.target)
    if "github" in web:
        return f"{web}/compare/{target}...{branch}?expand=1"
    if "gitlab" in web:
        query = f"merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={target}"
        return f"{web}/-/merge_requests/new?{query}"
    return ""


def _web_address(url: str) -> str:
    """The repository's page, without any credentials that the remote's address holds."""
    parts = re.fullmatch(
        r"(?:\w+://)?(?:[^@/]+@)?([\w-]+(?:\.[\w-]+)+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/?", url
    )
    return f"https://{parts[1]}/{parts[2]}" if parts else ""


def _listed(output: str) -> list[dict[str, object]]:
    try:
        return list(json.loads(output or "[]") or [])
    except ValueError:
        raise HarnessError(
            f"The forge's program printed no JSON: {output[:200]}", "harness ship", guard="forge"
        ) from None


def _address(output: str) -> str:
    return next(reversed(re.findall(r"https?://\S+", output)), "")


def _run(repo: Repo, command: list[str], stdin: str = "") -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, output, errors = (Path(folder, name) for name in ("in", "out", "errors"))
        source.write_text(stdin, encoding="utf-8")
        if not process.run(command, repo.path, output, seconds=_SECONDS, stdin=source, errors=errors).ok:
            cause = redact(errors.read_text(encoding="utf-8", errors="replace").strip()[-500:])
            reason = f"The branch is pushed, but `{' '.join(command[:3])}` failed: {cause}"
            raise HarnessError(reason, f"{command[0]} auth login && harness ship", guard="forge")
        return output.read_text(encoding="utf-8", errors="replace")
