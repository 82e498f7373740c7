"""Files such as `.env`, which git ignores and of which the repository holds an example."""

import os

from harness.ecosystems.survey import Survey
from harness.git import listing
from harness.git.repo import Repo
from harness.lab import included

_ENDINGS = (".example", ".sample", ".template", ".dist")


def examples(repo: Repo, survey: Survey) -> dict[str, str]:
    """The example of each, whether or not the file itself is there."""
    paths = (path for path in survey.paths if path.endswith(_ENDINGS) and "/.env." in f"/{path}")
    found = {path.rpartition(".")[0]: path for path in paths}
    return {path: found[path] for path in listing.ignored_among(repo, found)} if found else {}


def not_copied(repo: Repo, survey: Survey) -> list[str]:
    """Those that the checkout has and an export would lack."""
    present = [path for path in examples(repo, survey) if os.path.isfile(repo.path / path)]
    copied = included.listed(repo, included.text_in(repo)) if present else []
    return [path for path in present if path not in copied]
