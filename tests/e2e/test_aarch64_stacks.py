"""Unwinds states that an AArch64 program took of itself under an emulator."""
import os
import struct
import subprocess
from pathlib import Path

import pytest

import perf_writer as perf
from harness import mobj, program, report, tool

REGISTERS_AND_STACK = 3 << 12
COPY_BYTES = 16384


class StackEvent(perf.Event):
    def attr(self):
        plain = super().attr()
        return plain[:80] + perf.words(2**33 - 1) + perf.ints(COPY_BYTES) + plain[92:]

    def state(self, time, registers, size, stack):
        head = self.sample(time, ip=struct.unpack_from("<Q", registers, 32 * 8)[0])[8:]
        return perf.record(9, head + perf.words(2) + registers + perf.words(COPY_BYTES) + stack
                           + perf.words(size), perf.USER_MODE)

    def map_file(self, path):
        status = os.stat(path)
        identity = perf.ints(os.major(status.st_dev), os.minor(status.st_dev)) + perf.words(
            status.st_ino, 0)
        body = perf.ints(perf.PID, perf.PID) + perf.words(0x400000, status.st_size, 0) + identity
        return self.side(10, body + perf.ints(5, 2) + perf.padded(bytes(path)), None)


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-mbranch-protection=pac-ret+leaf"])
def test_stacks_reach_main_from_leaves_and_signal_handlers(flag):
    built = program("aarch64_stacks.c", "-static", flag, compiler="aarch64-linux-gnu-gcc")
    states = subprocess.run([tool("qemu-aarch64"), built], capture_output=True, check=True,
                            timeout=60).stdout
    event = StackEvent("cpu-clock", perf.SOFTWARE, 0, perf.COMMON | REGISTERS_AND_STACK)
    samples = [event.state(time, *state) for time, state in
               enumerate(struct.iter_unpack(f"<{33 * 8}sQ{COPY_BYTES}s", states))]
    Path("perf.data").write_bytes(perf.as_file([event], [event.map_file(built), *samples],
                                               {6: perf.string("aarch64")}))
    mobj("import", "perf.data", "-o", "run.mobj")
    rows = report("run.mobj", "Function", "--metrics", "i.samples", "--limit", 0)["rows"]
    inside = {row["labels"][0]: row["i.samples"] for row in rows}
    assert [inside.get(name) for name in ("_start", "main", "outer", "handler")] == [60, 60, 60, 30]
    assert inside["middle"] > 0 and "<Truncated-stack>" not in inside
