"""A new dependency waits for a person, and is audited. The advisory server and two auditors are scripted."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

pytestmark = pytest.mark.slow
MANIFEST = {"package.json": '{"name": "shop", "dependencies": {"left-pad": "1.0.0"}}'}


def found(project, **options):
    return project.harness("check", "--json", code=None, **options).findings


@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        (["--goal", "Pad the numbers"], True),
        (["--goal", "Pad them with `Left_Pad`."], False),
        (["--goal", "Pad them with left-pad-two"], True),
        (["--non-goal", "Adding left-pad"], True),
        (["--constraint", "Do not use left-pad"], True),
    ],
)
def test_it_waits_unless_the_spec_names_it(project, flags, asked):
    project.start(scope=["package.json"], flags=flags).write(MANIFEST)
    assert list(found(project)) == ["dependencies"] * asked
    if asked:
        project.harness("waive", "dependencies", "--reason", "Fine")
    project.harness("finish")
    project.harness("verify", "--base", "main~")


class Advisories(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        advisory = {"id": 1, "title": "Pads right", "severity": "high", "vulnerable_versions": "<2"}
        self.answer({"left-pad": [advisory]})

    def do_GET(self):
        self.answer({"name": "left-pad", "versions": {"1.0.0": {"name": "left-pad", "version": "1.0.0"}}})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.mark.skipif(not shutil.which("npm"), reason="it needs npm")
def test_the_real_npm_audits_it(project):
    packages = {"": json.loads(MANIFEST["package.json"]), "node_modules/left-pad": {"version": "1.0.0"}}
    project.start("Add left-pad", scope=["package*.json"])
    project.write(MANIFEST | {"package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages})})
    with HTTPServer(("127.0.0.1", 0), Advisories) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"npm_config_registry": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}
        findings = found(project, env=env | {"npm_config_update_notifier": "false"})
        server.shutdown()
    assert findings["advisories"]["detail"] == "left-pad: Pads right (high)"


PIP = {"dependencies": [{"name": "Pad", "version": "1.0", "vulns": [{"id": "A-1"}]}]}
CARGO = {"vulnerabilities": {"list": [{"package": {"name": "pad"}, "advisory": {"id": "A-1"}}]}}


@pytest.mark.parametrize(
    ("program", "report", "files"),
    [
        (
            "pip-audit",
            PIP,
            {"requirements.txt": "pad", ".venv/lib/p/site-packages/pad-1.0.dist-info/METADATA": ""},
        ),
        ("cargo-audit", CARGO, {"Cargo.toml": '[dependencies]\npad = "1"\n', "Cargo.lock": "version = 3\n"}),
    ],
)
def test_other_auditors_are_read_and_one_that_fails_is_named(project, tmp_path, program, report, files):
    auditor, env = tmp_path / "bin" / program, {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    project.write({".git/info/exclude": ".venv\n", auditor: "#!/bin/sh\nexit 1\n"})
    auditor.chmod(0o755)
    project.start("Add pad", scope=["**"]).write(files)
    assert "No auditor has checked pad" in project.harness("check", env=env).out
    project.write({auditor: f"#!/bin/sh\necho '{json.dumps(report)}'\nexit 1\n"})
    assert project.harness("finish", "--json", env=env, code=3).findings["advisories"]["detail"] == "pad: A-1"
