"""The real `gh` and `glab`, against a mock of their forge on loopback."""

import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from harness.git.repo import Repo
from harness.team import forge
from support.project import Project

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="stands in for ssh")]
# It has a second name for each forge, and serves the repository from a folder.
SSH = """\
#!/bin/sh
if [ "$1" = -G ]; then echo "hostname ${2%-work}"; exit; fi
for last; do :; done
cd "$HOME/served" && exec sh -c "$last"
"""
TEMPLATE = "## Summary\n\n## Checklist\n\n- [ ] Read\n"


class Forge(HTTPServer):
    request = None  # the one pull request
    failure = None
    asked = False


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.asked = True
        given = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = unquote(urlsplit(self.path).path)
        status, reply = self.server.failure or (
            200,
            self.github(given) if "query" in given else self.gitlab(path, given),
        )
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_CONNECT = answer

    def github(self, given):
        query, variables, forge = given["query"], given.get("variables") or {}, self.server
        if fields := variables.get("input"):
            forge.request = (forge.request or {"repository": fields.get("repositoryId")}) | fields
            forge.request |= {"base": forge.request["baseRefName"]}
            if "createPullRequest" in query:
                return {"data": {"createPullRequest": {"pullRequest": {"id": "7", "url": "http://x/pull/7"}}}}
            return {"data": {}}
        mine = {"id": "7", "number": 7, "url": "http://x/pull/7", "body": (forge.request or {}).get("body")}
        forks = {"number": 3, "url": "http://x/pull/3", "isCrossRepository": True}
        if "pullRequests(" in query:
            found = {"pullRequests": {"nodes": [forks, *([mine] if forge.request else [])]}}
        elif query.startswith("query PullRequestByNumber"):
            found = {"pullRequest": mine}
        elif "query RepositoryInfo" not in query:
            return {"data": {}}
        else:
            owner = variables.get("owner")
            found = {
                "id": f"{owner}/app",
                "name": "app",
                "owner": {"login": owner},
                "viewerPermission": "WRITE",
            }
        return {"data": {"repository": found}}

    def gitlab(self, path, given):
        forge, name = self.server, path.partition("/projects/")[2].partition("/merge_requests")[0]
        if given:
            forge.request = (forge.request or {"repository": name}) | given
            forge.request |= {"base": forge.request["target_branch"], "body": forge.request["description"]}
        mine = {
            "id": 7,
            "iid": 7,
            "web_url": "http://x/pull/7",
            "source_project_id": 1,
            "target_project_id": 1,
        }
        mine |= {"description": (forge.request or {}).get("body"), "state": "opened"}
        if path.endswith("/merge_requests") and not given:
            return [mine | {"iid": 3, "source_project_id": 2}, *([mine] if forge.request else [])]
        if "/merge_requests" in path:
            return mine
        about = {"id": 1, "path_with_namespace": name, "default_branch": "main"}
        return about | {"merge_requests_enabled": True, "merge_requests_access_level": "enabled"}

    def log_message(self, *_):
        pass


@pytest.fixture(params=["gh", "glab"])
def program(request):
    return request.param if shutil.which(request.param) else pytest.skip(f"{request.param} is not installed")


@pytest.fixture
def server(project, home, monkeypatch, program):
    host = "github.localhost" if program == "gh" else "gitlab.localhost"
    settings = f"hosts:\n  {host}:\n    api_protocol: http\n    token: dummy\n"
    Project(home).write({"bin/ssh": SSH, ".config/glab-cli/config.yml": settings})
    Project(home).write({".ssh/config": f"Host {host}-work\n  HostName {host}\n"})  # glab reads it itself
    (home / "bin/ssh").chmod(0o755)
    (home / ".config/glab-cli/config.yml").chmod(0o600)
    project.write(
        {".github/pull_request_template.md": TEMPLATE, ".gitlab/merge_request_templates/Default.md": TEMPLATE}
    )
    project.commit()
    project.git("clone", "--quiet", "--bare", ".", home / "served/me/app.git")
    project.git("remote", "add", "origin", f"git@{host}-work:me/app.git")
    project.git("remote", "add", "upstream", f"git@{host}:them/app.git")
    with Forge(("127.0.0.1", 0), Handler) as mock:
        # As the proxy for everything, the mock gets every request, and none leaves the machine.
        env = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{mock.server_port}") | {
            "NO_PROXY": ""
        }
        env |= {name.lower(): value for name, value in env.items()}
        env |= {"GH_TOKEN": "dummy", "GH_NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1"}
        env |= {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}
        for name, value in (env | {"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"}).items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def work(project, server):
    started = project.start()
    started.write({"src/app.py": "VALUE = 2\n"})
    return started


def test_the_pull_request_opens_where_the_branch_was_pushed(work, server):
    assert work.harness("ship", "--json").json["url"] == "http://x/pull/7"
    assert (server.request["repository"], server.request["base"]) == ("me/app", "main")
    body = server.request["body"]
    assert body.index("## Summary") < body.index("src/app.py") < body.index("- [ ] Read")


def test_an_update_moves_the_base_and_keeps_a_tick(work, server, program):
    branch = work.harness("ship", "--json").json["branch"]
    server.request["body"] = server.request["body"].replace("[ ]", "[x]")

    url = forge.publish(Repo.at(work.path), program, forge.PullRequest(branch, "next", "Title", "Newer"))

    assert (url, server.request["base"]) == ("http://x/pull/7", "next")
    assert "Newer" in server.request["body"] and "- [x] Read" in server.request["body"]


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (401, "401 Unauthorized", "auth login --hostname"),
        (403, "GitHub Actions is not permitted to create or approve pull requests", "Settings"),
        (422, "The repository is archived", ""),
    ],
)
def test_a_failure_is_quoted_with_its_own_remedy(work, server, status, message, remedy):
    server.failure = status, {"message": message}
    finding = work.harness("ship", "--json", code=1).findings["forge"]
    assert message in " ".join(finding["reason"].split())
    assert finding["fix"].endswith(f"harness ship {work.task}")
    assert (remedy in finding["fix"], "login" in finding["fix"]) == (True, status == 401)


def test_no_program_is_aimed_at_a_forge_that_it_does_not_know(work, server):
    work.git("remote", "set-url", "origin", "git@code.localhost:me/app.git")
    shipped = work.harness("ship", "--json", env={"GH_ENTERPRISE_TOKEN": "dummy"}).json
    assert (shipped["url"], server.asked) == ("", False)
    assert "open a pull request from" in " ".join(shipped["notices"])


def test_a_request_that_keeps_its_text_is_not_edited(work, server, program):
    branch, before = work.harness("ship", "--json").json["branch"], dict(server.request)
    request = forge.PullRequest(branch, "main", "Title", "Newer", keeps_text=True)
    assert (forge.publish(Repo.at(work.path), program, request), server.request) == (
        "http://x/pull/7",
        before,
    )
