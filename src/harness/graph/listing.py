"""Git's list of a work tree's files. It takes as long as loading the program, so it is begun before that."""

from harness.locate import Checkout
from harness.spawn import Query

_begun: dict[str, tuple[Query, Query]] = {}


def begin(checkout: Checkout) -> None:
    tracked = Query(checkout, "ls-files", "-z", "-v", "--stage", "--modified")
    _begun[checkout.root] = tracked, Query(checkout, "ls-files", "-z", "--others", "--exclude-standard")


def take(checkout: Checkout) -> tuple[list[str], list[str]]:
    """The index's rows and the untracked paths."""
    if checkout.root not in _begun:
        begin(checkout)
    tracked, untracked = _begun.pop(checkout.root)
    return tracked.output().split("\0")[:-1], untracked.output().split("\0")[:-1]
