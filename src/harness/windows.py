"""What `process` needs on Windows: Git's POSIX shell, and a job object in place of a process group."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from harness.errors import UsageError

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_EXTENDED_LIMITS = 9
_SET_QUOTA_AND_TERMINATE = 0x101
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def shell_call(line: str, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The line goes in a variable: MSYS splits a command line by rules of its own, and drops backslashes."""
    shell = _shell()
    # Before System32, whose `find` and `sort` are other programs.
    path = os.pathsep.join(filter(None, [str(shell.parent), env.get("PATH")]))
    arguments = [str(shell), "-c", 'eval "unset HARNESS_LINE; $HARNESS_LINE"']
    return arguments, {"PYTHONIOENCODING": "utf-8", **env, "PATH": path, "HARNESS_LINE": line}


def _shell() -> Path:
    """Git's installer leaves it off PATH, where `bash` is WSL's."""
    git = shutil.which("git")
    for folder in Path(git).resolve().parents if git else ():
        if (shell := folder / "usr" / "bin" / "sh.exe").is_file():
            return shell
    if on_path := shutil.which("sh"):
        return Path(on_path)
    raise UsageError(
        "Commands run in the shell of Git for Windows, which is missing.", "winget install Git.Git"
    )


@contextmanager
def job(pid: int) -> Iterator[None]:
    """Let a suspended process run. It and all that it starts end with the block, or with this process."""
    limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
    with _closing(_kernel.CreateJobObjectW(None, None)) as group:
        _require(
            _kernel.SetInformationJobObject(
                group, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        with _closing(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid)) as process:
            _require(_kernel.AssignProcessToJobObject(group, process))
        psutil.Process(pid).resume()
        yield


@contextmanager
def _closing(number: int | None) -> Iterator[ctypes.c_void_p]:
    _require(number)
    handle = ctypes.c_void_p(number)
    try:
        yield handle
    finally:
        _kernel.CloseHandle(handle)


def _require(result: int | None) -> None:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
