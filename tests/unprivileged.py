"""Runs Python code in a process that file permissions really stop, even when the tests run as root."""

import os
import subprocess
import sys

import pytest

needs_permissions = pytest.mark.skipif(
    os.name != "posix" or (os.geteuid() == 0 and sys.platform != "linux"),
    reason="cannot make permissions hold here",
)

# Root gives up its capabilities, not its uid: another user may be unable to read the interpreter.
# The user also has no entry in /etc/passwd, as under `docker run --user`, so only HOME gives it a home.
_PREAMBLE = """
import os
if os.name == "posix":
    import ctypes, pwd, sys
    if os.geteuid() == 0 and sys.platform == "linux":
        version_3_of_this_process = (ctypes.c_uint32 * 2)(0x20080522, 0)
        no_capabilities = (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3_of_this_process, no_capabilities) == 0
    pwd.getpwuid = {}.__getitem__
"""
_CACHE_SETTINGS = ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")


def run_python(code, folder, **environment):
    """Run ``code`` in ``folder``, with no home or cache folder unless one is given. It must succeed."""
    inherited = {name: value for name, value in os.environ.items() if name not in _CACHE_SETTINGS}
    done = subprocess.run(
        [sys.executable, "-c", _PREAMBLE + code],
        cwd=folder,
        env=inherited | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def make_read_only(folder):
    """Take the write permissions from a folder and all that it holds."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)
