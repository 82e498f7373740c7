"""Which licences a new dependency may have."""

from typing import Literal

from harness.config.parsing import Table


class Licences(Table, frozen=True):
    deny: tuple[str, ...] = ("GPL-*", "AGPL-*", "SSPL-*", "BUSL-*", "Elastic-*", "CC-BY-NC-*")
    """SPDX ids, with `*` for any text. A new dependency under one of them waits for a person."""
    allow: tuple[str, ...] = ()
    """When set, such as `["MIT", "Apache-2.0", "BSD-*"]`, only these pass, whatever `deny` says."""
    unknown: Literal["notice", "ask"] = "notice"
    """What happens when no local metadata names a licence: the review says so, or a person is asked."""
    exempt: tuple[str, ...] = ()
    """Packages that the policy leaves alone, such as `["pylint", "@acme/*"]`."""
