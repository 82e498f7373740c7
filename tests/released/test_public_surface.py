"""The commands, flags, keys and JSON fields of release 0.1.0 are all still there."""

import re
import sys
import tomllib

import msgspec
import pytest

from harness import config
from released import make_state, state
from support.project import Project

SHOWN = state.shown()
CONFIG = make_state.CONFIG.read_text()


def flattened(table, prefix=""):
    for key, value in table.items():
        yield from flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def test_every_documented_command_and_flag_is_still_documented():
    """Another test holds the reference to the program's own help."""
    now = make_state.documented(Project(state.HERE.parent.parent).read("docs/reference.md"))["flags"]
    lost = {name: set(flags) - set(now.get(name, ())) for name, flags in SHOWN["flags"].items()}
    assert {name: flags for name, flags in lost.items() if flags} == {}


def test_the_sample_config_has_every_documented_key():
    written = [key for key, _ in flattened(tomllib.loads(CONFIG))]
    patterns = [key.replace("NAME", ".+") for key in SHOWN["keys"]]
    assert [each for each in patterns if not any(re.fullmatch(each, key) for key in written)] == []


def test_every_key_keeps_its_value():
    read = dict(flattened(json_of(config.parse(CONFIG, "config.toml"))))
    for key, value in flattened(tomllib.loads(CONFIG)):
        assert read.get(key, read.get(f"{key}.command")) == value, key


def json_of(value):
    return msgspec.json.decode(msgspec.json.encode(value))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="It kills a finish from a shell.")
def test_the_same_commands_still_answer_with_the_same_fields(tmp_path):
    now = make_state.make(tmp_path.resolve())["fields"]
    lost = {name: set(fields) - set(now[name]) for name, fields in SHOWN["fields"].items()}
    assert {name: fields for name, fields in lost.items() if fields} == {}
