"""C++, Rust, OpenMP and Python programs get their verdicts in their own terms."""
import functools
import os
import sys
import tempfile
from pathlib import Path

import pytest

from diagnose_support import diagnosis, give_up, record_enough
from harness import (ROOT, need_perf_events, needs_two_cpus, needs_x86, open_folder, record,
                     report, run, tool)

pytestmark = [needs_two_cpus, needs_x86]
OWN_HOME = dict(os.environ)  # where rustup keeps its compilers
LOOP = ROOT / "samples/openmp/uneven_loop.c"


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    need_perf_events()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OMP_PROC_BIND", "spread")


def found(file, kind):
    return [finding for finding in diagnosis(file)["findings"] if finding["kind"] == kind]


def line_of(text):
    return next(number for number, line in enumerate(LOOP.read_text().splitlines(), 1)
                if text in line)


@functools.cache
def uneven_loop(compiler):
    output = Path(tempfile.mkdtemp(dir=open_folder().name)) / "uneven_loop"
    if run(tool(compiler), "-fopenmp", "-x", "c", "-", "-o", output, status=None,
           input="#include <omp.h>\nint main() { return omp_get_thread_num(); }").returncode:
        pytest.skip(f"{compiler} has no OpenMP library here")
    run(compiler, "-O2", "-g", "-fopenmp", LOOP, "-o", output)
    return output


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("policy", ["active", "passive"])
def test_an_uneven_loop_is_imbalance_at_its_region(compiler, policy, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", policy)
    for seconds in 0.5, 2, 6:
        record(uneven_loop(compiler), "--seconds", seconds)
        kinds = {finding["kind"]: finding for finding in diagnosis("run.mobj")["findings"]}
        if "imbalance" in kinds:
            break
    else:
        give_up(2)
    assert not {"spin", "lock-contention", "true-sharing", "serial"} & set(kinds)
    assert kinds["imbalance"]["object"] == (
        f"sum_triangle at uneven_loop.c:{line_of('schedule(runtime)')}")
    assert "schedule(dynamic)" in kinds["imbalance"]["advice"]


def test_a_dynamic_schedule_is_no_imbalance():
    assert not found(record_enough(uneven_loop("gcc"), "--fixed", "--seconds"), "imbalance")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_idle_workers_are_no_lock(compiler):
    Path("idle.c").write_text("""int main(void) {
        _Pragma("omp parallel") for (volatile int i = 0; i < 100000; i++);
        for (volatile long i = 0; i < 300000000; i++);
    }""")
    uneven_loop(compiler)
    run(compiler, "-O2", "-g", "-fopenmp", "idle.c", "-o", "idle")
    record("./idle")
    kinds = {finding["kind"] for finding in diagnosis("run.mobj")["findings"]}
    assert not kinds & {"lock-contention", "spin", "stall", "blocked"}
    total = report("run.mobj", "Process", "--metrics", "sync,cpu")["total"]
    assert (total["sync"] or 0) < 0.5 * total["cpu"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_critical_section_is_lock_contention(compiler):
    file = record_enough(uneven_loop(compiler), "--critical", 1, "--seconds")
    section = found(file, "lock-contention")[0]
    assert section["object"].startswith("critical section at uneven_loop.c:")
    assert "reduction" in section["advice"] and not found(file, "spin")


def test_the_gil_is_a_named_lock():
    record(sys.executable, ROOT / "samples/python/busy_threads.py", "--seconds", 0.5)
    gil = found("run.mobj", "lock-contention")[0]
    assert gil["object"].split()[0] == "GIL" and "ProcessPoolExecutor" in gil["advice"]


@functools.cache
def rust_counters():
    output = Path(tempfile.mkdtemp(dir=open_folder().name)) / "counters"
    run(tool("rustc"), "-O", "-g", ROOT / "samples/rust/counters.rs", "-o", output, env=OWN_HOME)
    return output


def test_rusts_counters_get_rusts_remedy():
    sharing = found(record_enough(rust_counters(), "--seconds", options=["--heap"]),
                    "false-sharing")[0]
    assert sharing["object"].startswith("counters") and "CachePadded" in sharing["advice"]
    assert "allocated by counters::main at counters.rs:" in sharing["summary"]
    assert not found(record_enough(rust_counters(), "--fixed", "--seconds"), "false-sharing")


def test_a_finding_on_the_heap_says_what_following_it_would_add():
    sharing = found(record_enough(rust_counters(), "--seconds"), "false-sharing")[0]
    assert "`mobj record --heap` would add the line that allocated it" in sharing["summary"]
