"""Each test runs in an empty folder that is also its home, so no .er.rc of the user's is read."""
import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "agent_support", "diagnose_support", "record_support")

import harness  # noqa: E402,F401  (it resolves its paths before any test changes folder)

for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER", "DEBUGINFOD_URLS"):
    os.environ.pop(name, None)
# A shell ignores it in background jobs, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="mobj-test-") as path:
        os.chmod(path, 0o777)  # for the tests that run as an ordinary user
        monkeypatch.chdir(path)
        monkeypatch.setenv("HOME", path)
        yield Path(path)
