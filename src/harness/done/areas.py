"""Which risk area a path lies in, by its name alone. Hooks load this, so it imports almost nothing."""

from harness import globs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

# A plain word matches a whole word of the path, so `author.py` is not auth. The rest are path patterns.
RULES = {
    "auth": "auth authn authz authentication authorization authorisation oauth oidc saml sso jwt rbac acl"
    " login password passwords",
    "payments": "payment payments billing stripe paypal payout payouts refund refunds",
    "secrets": "secret secrets credential credentials keystore **/.env **/.env.local **/.env.production"
    " **/*.pem **/*.key **/*.p12",
    "data": "migration migrations **/db/migrate **/alembic **/schema.prisma **/schema.sql",
    "infrastructure": "terraform kubernetes k8s helm ansible pulumi cloudformation dockerfile **/*.tf"
    " **/*.tfvars **/docker-compose*.y*ml **/compose.y*ml infra/ deploy/ **/wrangler.toml",
    "release gates": ".github/workflows .github/actions .gitlab-ci.yml .circleci/ .buildkite/ .ci/ .husky/"
    " **/Jenkinsfile **/CODEOWNERS azure-pipelines.yml .pre-commit-config.yaml .harness/config.toml"
    " .githooks/ lefthook.y*ml .lefthook.y*ml commitlint.config.* .commitlintrc*",
    "tool permissions": ".claude/settings*.json .claude/hooks .codex/hooks.json .codex/config.toml .mcp.json"
    " .gemini/settings.json .cursor/hooks.json .cursor/mcp.json .opencode/plugins opencode.json"
    " .pi/extensions .vscode/tasks.json .worktreeinclude",
    "architecture": ".importlinter **/.dependency-cruiser.* tach.toml pnpm-workspace.yaml go.work",
}
PROSE = (*globs.DOCUMENTS, ".png", ".jpg", ".svg")


class Areas:
    def __init__(
        self,
        rules: "Mapping[str, Sequence[str]]",
        ordinary: "Sequence[str]",
        is_test: "Callable[[str], bool]",
    ) -> None:
        self._ordinary, self._is_test = ordinary, is_test
        self._words: dict[str, str] = {}
        self._patterns: list[tuple[str, str, str]] = []
        built_in = [(area, text.split()) for area, text in RULES.items()]
        for area, entries in [*built_in, *rules.items()]:
            for entry in entries:
                if entry.isalnum():
                    self._words[entry.lower()] = area
                else:
                    self._patterns.append((_certain_part(entry), entry, area))

    def of(self, path: str) -> str:
        """The area of `path`; empty when it is ordinary."""
        area = next(
            (a for part, pattern, a in self._patterns if part in path and globs.matches(pattern, path)), ""
        )
        if not area and not path.endswith(PROSE):
            words = _words(path)
            area = next((self._words[word] for word in words if word in self._words), "")
            area = "" if area and self._is_test(path) else area
        return "" if area and globs.covers(self._ordinary, path) else area


def _certain_part(pattern: str) -> str:
    """Text that every match holds, which spares most paths the matching."""
    if "[" in pattern or "{" in pattern:
        return ""
    return max(pattern.replace("?", "*").replace("/", "*").split("*"), key=len)


_SEPARATORS = str.maketrans("/._-[]()+@$", " " * 11)


def _words(path: str) -> list[str]:
    """`src/userAuth/OAuth2Client.ts` holds user, auth and client."""
    if not path.islower():
        after = path[1:] + " "
        path = "".join(
            f" {now}" if now.isupper() and (before.islower() or following.islower()) else now
            for before, now, following in zip(" " + path, path, after, strict=False)
        ).lower()
    return [word.rstrip("0123456789") for word in path.translate(_SEPARATORS).split()]
