"""The GitHub Actions workflows: one verifies pull requests, the other fans tasks out over runners."""

import json
import re

from harness import assets
from harness.errors import UsageError

FILES = {"verify": ".github/workflows/harness.yml", "workers": ".github/workflows/harness-workers.yml"}
_FROM_VARIABLE = "${{ vars.HARNESS_SOURCE }}"
_NODE = "uses: actions/setup-node@v4\n        with:\n          node-version: lts/*"
_JAVA = 'uses: actions/setup-java@v4\n        with: { distribution: temurin, java-version: "21" }'
_COREPACK = "run: npm install --global --force corepack && corepack enable"
# The steps that provide each program which a gate may call. The runner has make and cargo.
_STEPS = {
    "npm|npx|node|pnpm|yarn": _NODE,
    "pnpm|yarn": _COREPACK,
    "bun": "uses: oven-sh/setup-bun@v2",
    "poetry": "run: uv tool install poetry",
    "go": "uses: actions/setup-go@v5\n        with:\n          go-version: stable",
    "golangci-lint": "uses: golangci/golangci-lint-action@v9\n        with:\n          install-only: true",
    "mvnw?|gradlew?": _JAVA,
}


def render(name: str, commands: list[str], source: str = "") -> str:
    """With no `source`, the harness is installed from the one that a repository variable names."""
    text = " ".join(commands)
    steps = [f"      - {step}\n" for names, step in _STEPS.items() if re.search(rf"\b({names})\b", text)]
    template = assets.text(f"setup/{name}.yml").replace("@INSTALL@\n", assets.text("setup/install.yml"))
    template = template.replace("@TOOLS@\n", "".join(steps))
    return template.replace("@SOURCE@", json.dumps(_checked(source)) if source else _FROM_VARIABLE)


def source_in(workflow: str) -> str:
    found = re.search(r"""HARNESS_SOURCE: ["']([^"'\s]+)["']""", workflow)
    return found[1] if found else ""


def _checked(source: str) -> str:
    """A bare name would install whatever a stranger has published under it."""
    url = re.sub(r"^(?=ssh://|https://(?!.*\.(whl|tar\.gz|zip)$))", "git+", source)
    if not re.fullmatch(r"(git\+\w+://|https://|\./|/)[\w./@:#=+~%-]*", url, re.ASCII):
        reason = f"`{source}` is not a git URL or a path, such as https://example.com/harness.git@v1."
        raise UsageError(reason, "harness init --ci")
    if re.match(r"(git\+)?https?://[^/]*@", url):
        raise UsageError("That URL holds a login, and the workflow is committed.", "harness init --ci")
    return url
