"""Builds each plan with its real generator and packages. The toolchains must be on PATH."""

import shutil

import pytest

from support.project import Project

pytestmark = pytest.mark.slow
# For each plan, an edit that its own test must notice.
BREAKAGE = {
    "A": ("src/pages/index.astro", "<h1>", "<h1>Not"),
    "B": ("src/routes/index.tsx", "<h1>", "<h1>Not"),
    "C": ("src/routes/index.tsx", "<h1>", "<h1>Not"),
    "D": ("packages/shared/src/index.ts", '"ok"', '"no"'),
    "E": ("src/index.ts", '"ok"', '"no"'),
    "F": ("src/greeting.ts", "Welcome", "Goodbye"),
    "G": ("src/order_desk/app.py", '"ok"', '"no"'),
    "H": ("internal/api/api.go", '"ok"', '"no"'),
    "I": ("src/store.ts", ".run(text)", ".run(`${text}!`)"),
    "J": ("src/lib.rs", "200 OK", "500 No"),
}
COMMENTS = {"A": "<!-- Kept. -->\n", "G": "# Kept.\n"}
EVERYTHING = (
    "--ai",
    "agent",
    "--docs",
    "full",
    "--context",
    "capabilities",
    "--ci",
    "github",
    "--service",
    "Mail",
)
HOSTS = [
    word for host in ("claude", "codex", "gemini", "opencode", "pi", "cursor") for word in ("--host", host)
]
CASES = [(letter, ()) for letter in BREAKAGE] + [("D", ("--package-manager", "pnpm"))]


@pytest.mark.parametrize(("letter", "flags"), CASES, ids=["-".join([a, *b[1:]]) for a, b in CASES])
def test_a_plan_installs_and_passes_its_gates(tmp_path, home, letter, flags):
    project = Project(tmp_path.resolve() / "order-desk")
    try:
        made = Project(tmp_path).harness(
            "new", "order-desk", "--plan", letter, *flags, *EVERYTHING, *HOSTS, "--json"
        )
        assert {"format", "lint", "test"} <= set(made.json["gates"])
        assert project.git("status", "--porcelain") == ""
        assert (project.path / "pnpm-lock.yaml").exists() == bool(flags)

        file, before, after = BREAKAGE[letter]
        sound = project.read(file)
        task = project.start(scope=[file], check=[made.json["gates"]["test"]])
        task.write({file: sound.replace(before, after)})
        assert any("test" in name for name in task.harness("check", "--json", code=1).findings)
        task.write({file: COMMENTS.get(letter, "// Kept.\n\n") + sound})
        task.harness("check")  # the gates again, now on a clean export
    finally:
        for folder in (tmp_path, home):  # up to a gigabyte of packages
            shutil.rmtree(folder, ignore_errors=True)


def test_the_python_version_is_the_one_asked_for(tmp_path):
    Project(tmp_path).harness("new", "api", "--plan", "G", "--python", "3.11")
    assert (tmp_path / "api" / ".python-version").read_text().strip() == "3.11"
