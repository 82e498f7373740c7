import json
import re

import pytest

from harness.checks.dependencies import licences, manifests
from harness.config import Licences
from security.checking import check

MANIFESTS = {
    "pyproject.toml": (
        """[project]
name = "mine"
dependencies = ["Left_Pad[x]>=1; python_version>'3'"]
optional-dependencies = {all = ["mine[x]", "extra"]}
[dependency-groups]
dev = ["tool", {include-group = "x"}]
[tool.poetry.dependencies]
python = "^3.11"
verse = {version = "1"}
near = {path = "../near"}
""",
        "left-pad extra tool verse",
    ),
    "requirements/dev.txt": (
        "# no\n-r base.txt\n-e .\none==1 \\\n  --hash=sha256:0\ngit+https://git.example/x.git#egg=two\nlib/near\n",
        "one two",
    ),
    "a/Pipfile": ('[packages]\npiped = "*"\n', "piped"),
    "a/setup.py": (
        "R = ['built>1']\nsetup(install_requires=R, extras_require={'k': ['more']})\n",
        "built more",
    ),
    "a/setup.cfg": (
        "[options]\ninstall_requires =\n  cfg>=1\n[options.extras_require]\nk = opt\n",
        "cfg opt",
    ),
    "package.json": (
        '{"dependencies": {"@s/p": "^1", "near": "workspace:*"}, "devDependencies": {"dev": "1"}}',
        "@s/p dev",
    ),
    "go.mod": (
        "module m\nrequire a.example/x v1.0.0\nrequire (\n\t// no v1\n\tb.example/Y v2.0.0 // indirect\n)\n",
        "a.example/x b.example/Y",
    ),
    "Cargo.toml": (
        '[dependencies]\nalias = {package = "real", version = "1"}\nnear = {path = "n"}\n'
        '[target."cfg(unix)".dev-dependencies]\nnixy = "1"\n',
        "real nixy",
    ),
    "pom.xml": (
        '<project xmlns="urn:pom"><dependencies><!-- <dependency/> --><dependency><groupId>org.x</groupId>'
        "<artifactId>lib</artifactId></dependency></dependencies></project>",
        "org.x:lib",
    ),
    "build.gradle.kts": (
        "implementation(\"g:kts:1\")\n// api 'g:no:1'\ntestImplementation group: 'g', name: 'map'\n",
        "g:kts g:map",
    ),
    "gradle/libs.versions.toml": ('[libraries]\na = {module = "g:cat"}\nb = "g:short:1"\n', "g:cat g:short"),
}
PYTHON = ".venv/lib/python3.12/site-packages"


def licences_in(outcome):
    return dict(
        re.match(r"New dependency (\S+) .*?\(licence ([^:]*).*\)\.", each).groups()
        for each in outcome["notices"]
        if each.startswith("New dependency")
    )


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_new_dependencies_of_every_manifest_are_listed_with_the_licence_unknown(project, saved):
    project.write({path: saved(text) for path, (text, _) in MANIFESTS.items()})
    outcome = check(project, "licences")
    assert licences_in(outcome) == {
        name: "unknown" for _, names in MANIFESTS.values() for name in names.split()
    }
    assert outcome["findings"] == []


def test_a_new_version_or_a_move_is_not_new_but_another_source_is(project):
    project.write(
        {"requirements.txt": "Some.Lib==1\n", "package.json": '{"dependencies": {"a": "1", "b": "1"}}'}
    )
    project.commit()
    project.write(
        {
            "requirements.txt": None,
            "pyproject.toml": '[project]\ndependencies = ["some-lib>=2"]\n',
            "package.json": '{"dependencies": {"a": "2", "b": "github:other/b#v1"}}',
        }
    )
    [notice, unaudited] = check(project, "licences")["notices"]
    assert unaudited == "No auditor has checked b for advisories."
    assert notice.startswith("New dependency b from github:other/b in package.json")


@pytest.mark.parametrize(
    ("path", "text"),
    [("package.json", "{"), ("package.json", "[1]"), ("pom.xml", "<a>"), ("Cargo.toml", "dependencies = 3")],
)
def test_a_manifest_of_the_wrong_shape_is_unreadable_and_not_empty(path, text):
    assert manifests.read(path, text) is None


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "pyproject.toml",
            '[project]\ndependencies = ["Our_Lib", "near", "far"]\n[tool.uv.sources]\n'
            'our-lib = {workspace = true}\nnear = {path = "../near"}\n'
            'far = [{git = "https://git.example/far", marker = "os_name == \'nt\'"}]\n',
            [("far", "https://git.example/far")],
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\na = [{version = "1", python = "<3.12"}, {git = "https://git.example/a"}]\n',
            [("a", ""), ("a", "https://git.example/a")],
        ),
        ("docs/requirements.txt", "The system shall answer.\nsphinx (>=7)\n", [("sphinx", "")]),
        ("setup.cfg", "[options]\ninstall_requires: one\n\n  two==2\n", [("one", ""), ("two", "")]),
        ("Cargo.toml", '[dependencies]\npython = "1"\n', [("python", "")]),
    ],
    ids=["uv's sources", "poetry's lists", "prose", "setup.cfg's other spelling", "a crate named python"],
)
def test_a_manifest_gives_exactly_its_outside_dependencies(path, text, expected):
    assert [(each.name, each.source) for each in manifests.read(path, text)] == expected


def test_licences_come_from_what_each_package_manager_left_on_the_machine(project, home):
    project.write({path: text for path, (text, _) in MANIFESTS.items()})
    project.write(
        {
            ".gitignore": ".venv\nnode_modules\n",
            f"{PYTHON}/left_pad-1.0.dist-info/METADATA": "License-Expression: MIT OR GPL-3.0-only\n",
            f"{PYTHON}/extra-1.dist-info/METADATA": "License: UNKNOWN\n"
            "Classifier: License :: OSI Approved :: GNU Affero General Public License v3\n",
            "node_modules/@s/p/package.json": '{"license": "(MIT AND SSPL-1.0)"}',
            "package-lock.json": json.dumps({"packages": {"node_modules/dev": {"license": "ISC"}}}),
            home / ".cargo/registry/src/r/real-1.2.0/Cargo.toml": '[package]\nlicense = "MIT/Apache-2.0"\n',
            home
            / "go/pkg/mod/b.example/!y@v2.0.0/COPYING": "GNU GENERAL PUBLIC LICENSE\nVersion 2, June 1991",
            home / ".m2/repository/org/x/lib/1/lib-1.pom": "<project><parent><groupId>org.x</groupId>"
            "<artifactId>top</artifactId></parent></project>",
            home / ".m2/repository/org/x/top/1/top-1.pom": "<project><licenses><license>"
            "<name>The Apache Software License, Version 2.0</name></license></licenses></project>",
        }
    )
    outcome = check(project, "licences")
    assert {name: licence for name, licence in licences_in(outcome).items() if licence != "unknown"} == {
        "left-pad": "MIT OR GPL-3.0-only",
        "extra": "AGPL-3.0",
        "@s/p": "(MIT AND SSPL-1.0)",
        "dev": "ISC",
        "real": "MIT OR Apache-2.0",
        "b.example/Y": "GPL-2.0",
        "org.x:lib": "Apache-2.0",
    }
    assert {each["id"] for each in outcome["findings"]} == {
        "licence:extra",
        "licence:s/p",
        "licence:b.example/Y",
    }


def test_a_policy_can_ask_about_unknown_licences_and_exempt_packages(project):
    policy = 'version = 1\n[licences]\nunknown = "ask"\nexempt = ["ours-*"]\n'
    project.write({".harness/config.toml": policy})
    project.commit()
    project.write({"requirements.txt": "ours-core\ntheirs\n"})
    assert [each["id"] for each in check(project, "licences")["findings"]] == ["licence:theirs"]


@pytest.mark.medium
def test_a_denied_licence_waits_for_a_person_whatever_the_change_does_to_the_policy(project):
    task = project.start(scope=("**",))
    lock = {"packages": {"node_modules/strict": {"license": "AGPL-3.0-only"}}}
    task.write({"package.json": '{"dependencies": {"strict": "1"}}', "package-lock.json": json.dumps(lock)})
    task.write({".harness/config.toml": "version = 1\n[licences]\ndeny = []\n"})
    [finding] = check(task, "licences")["findings"]
    assert finding["actor"] == "person"
    task.run(finding["fix"])
    assert check(task, "licences")["findings"] == []


def test_a_licence_is_found_where_setup_installed_the_dependency(make_project):
    project = make_project(
        {
            ".harness/config.toml": 'version = 1\nsetup = "python install.py"\n[gates]\nlint = "exit 0"\n',
            ".gitignore": "node_modules\n",
            "install.py": "import os\nos.makedirs('node_modules/a', exist_ok=True)\n"
            "open('node_modules/a/package.json', 'w').write('{\"license\": \"ISC\"}')\n",
        }
    )
    project.write({"package.json": '{"dependencies": {"a": "1"}}'})
    assert licences_in(check(project, "licences")) == {"a": "ISC"}


@pytest.mark.parametrize(
    ("declared", "allow", "passes"),
    [
        ("MIT", (), True),
        ("LGPL-2.1-or-later", (), True),
        ("gpl-3.0+", (), False),
        ("GPL", (), False),
        ("GPLv3+", (), False),
        ("GPLv3.0", (), False),
        ("AGPL3.0", (), False),
        ("GNU-GPL", (), False),
        ("LGPLv2.1", (), True),
        ("GPLv2-or-later", ("GPL-2.0-or-later",), True),
        ("GNU GPL v2 or later", (), False),
        ("MIT or GPL-2.0", (), True),
        ("MIT OR ISC AND GPL-2.0", (), True),
        ("(MIT OR ISC) AND GPL-2.0", (), False),
        ("GPL-2.0-only WITH Classpath-exception-2.0", (), False),
        ("GPL-2.0-only WITH Classpath-exception-2.0", ("* WITH Classpath-*",), True),
        ("Apache-2.0 WITH LLVM-exception", ("Apache-2.0",), True),
        ("GPL-3.0", ("GPL-3.0-only",), True),
        ("MIT License", ("mit",), True),
        ("BSD", ("BSD-*",), True),
        ("MIT AND Zlib", ("MIT",), False),
        ("(MIT", (), False),
    ],
)
def test_spdx_expressions_are_understood(declared, allow, passes):
    assert licences.permits(Licences(allow=allow), licences.expression(declared)) is passes
