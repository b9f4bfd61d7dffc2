"""The AArch64 build, under qemu-user. Its unit tests are run by run_tests.py."""
import re
import shlex

import pytest
from agent_support import EVERYTHING
from harness import program, run, tool
from platform_support import built, check_released_answers, on_arm, sums


def arm_mobj():
    return *on_arm(), built("aarch64") / "mobj"


def test_it_gives_the_released_answers(monkeypatch):
    check_released_answers(monkeypatch, *arm_mobj())


@pytest.mark.parametrize("mode", ["guard", "cancellation"])
def test_it_records_a_program_through_its_agent(folder, mode):
    corners = program("agent_corners.c", "-Wl,-z,now", "-no-pie", compiler="aarch64-linux-gnu-gcc")
    # The kernel may not know that the emulator runs such programs. Without "#!" a shell runs this.
    (folder / "start").write_text(f"exec {shlex.join(map(str, [*on_arm(), corners, mode]))}\n")
    (folder / "start").chmod(0o755)
    done = run(*arm_mobj(), "record", "-o", "run.mobj", *EVERYTHING, "--", "./start")
    assert done.stdout == run("sh", "start").stdout
    assert sums(*arm_mobj(), by="Thread", metric="sync")
    # The emulator maps no code as executable, so samples have an address and no name.
    symbols = run(tool("aarch64-linux-gnu-nm"), corners).stdout
    start, end = (int(re.search(rf"(\w+) . {name}\n", symbols)[1], 16)
                  for name in ("_start", "_fini"))
    times = sums(*arm_mobj(), by=f"PC >= {start & ~0xfff} && PC < {end}", metric="cpu", key="keys")
    assert times["1"] > 20e6, times
