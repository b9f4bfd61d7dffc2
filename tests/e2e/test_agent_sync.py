"""record --sync."""
import re
import signal

import pytest
from agent_support import SIGNAL, table
from harness import ROOT, mobj_json, program, record, report, run, sample, tool

WAITS = {  # a part of the call's name: its lock, its kind and its metric
    "mutex": ("the_mutex", "mutex", "sync"),
    "rdlock": ("the_rwlock", "read lock", "sync"),
    "wrlock": ("the_rwlock", "write lock", "sync"),
    "spin": ("the_spin_lock", "spin lock", "sync"),
    "sem": ("the_semaphore", "semaphore", "sync"),
    "barrier": ("the_barrier", "barrier", "sync"),
    "cond": ("the_condition", "condition", "idle"),
    "join": (None, "join", "idle"),
}


@pytest.mark.parametrize("options", [["--sync"], ["--sync=all"], ["--sync", *SIGNAL]], ids=" ".join)
def test_a_global_lock_costs_what_the_program_measures(options):
    output = record(sample("global_lock"), "--seconds", "0.3", options=options).stdout
    measured = float(re.search(r"lock_global waited (\S+) s", output)[1]) * 1e9
    source = (ROOT / "samples/global_lock.c").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if "mutex_lock(&global_mutex)" in text)

    rows = table("Function,SourceLine,Lock", "sync")
    (function, source_line, lock), waited = max(rows.items(), key=lambda row: row[1])
    assert (function, lock) == ("lock_global", "global_mutex")
    assert source_line.endswith(f"global_lock.c:{line}")
    assert waited == pytest.approx(measured, rel=0.05)
    inclusive = table("Function", "i.sync")
    assert inclusive.get("lock_local", 0) < 0.01 * measured
    assert inclusive["run_worker"] == inclusive["lock_global"] + inclusive.get("lock_local", 0)
    assert table("Lock", "waits")["global_mutex"] <= 3
    callers = mobj_json("report", "run.mobj", "--callers", "lock_global", "--metrics", "sync")
    assert [(row["name"], row["attributed"]["sync"]) for row in callers["callers"]] == [
        ("run_worker", waited)]


def test_every_call_is_traced_once_with_its_lock_and_kind():
    output = record(program("agent_waits.c"), "every", options=["--sync"]).stdout
    measured = {name: float(time) * 1e9 for name, time in map(str.split, output.splitlines())}
    assert len(measured) == 20
    rows = report("run.mobj", "Function,Lock,WaitKind", "--metrics", "sync,idle,waits", "--limit",
                  "0", "--filter", "IS_WAIT")["rows"]
    for name, time in measured.items():
        lock, kind, metric = next(wait for part, wait in WAITS.items() if part in name)
        row = max((row for row in rows if row["labels"][0] == name), key=lambda row: row[metric])
        assert row["labels"][2] == kind and lock in (None, row["labels"][1]), row
        assert 0.5 * time < row[metric] <= time, row
        assert row["waits"] == (metric == "sync")


def test_a_given_threshold_leaves_shorter_waits_out():
    record(program("agent_waits.c"), "every", options=["--sync=60000000"])
    assert not [lock for lock in table("Lock", "sync") if str(lock).startswith("the_")]
    assert mobj_json("info", "run.mobj")["experiments"][0]["sync_threshold"] == 60 * 10**9


@pytest.mark.parametrize("option", ["--sync", "--sync=all"])
def test_a_storm_of_short_waits_keeps_its_total(option):
    measured = float(record(program("agent_waits.c"), "storm", options=[option]).stdout) * 1e9
    assert table("Function", "sync")["take_turns"] == pytest.approx(measured, rel=0.3)


def test_a_deadlock_is_recorded_in_slices():
    done = record(program("agent_waits.c"), "deadlock", options=["--sync"], status=None)
    assert done.returncode in (-signal.SIGALRM, 128 + signal.SIGALRM)
    stuck = table("Function,Lock", "sync")
    assert stuck["main", "other_mutex"] > 300e6 and stuck["lock_other_first", "the_mutex"] > 300e6
    assert table("Lock", "waits")["the_mutex"] == 1
    assert table("Lock", "longest")["the_mutex"] == stuck["lock_other_first", "the_mutex"]
    assert not table("Lock", "sync", "--filter", "EVT_TIME > 100000000")


def test_a_cancelled_wait_ends_there():
    lasted = float(record(program("agent_waits.c"), "abandoned", options=["--sync"]).stdout) * 1e9
    assert 0 < table("Lock", "sync")["the_semaphore"] <= lasted


def test_sysbench_runs_cleanly():
    command = (tool("sysbench"), "threads", "--threads=8", "--thread-locks=1", "--thread-yields=1",
               "--events=100", "--time=0", "run")
    events = r"total number of events: +100\n"
    assert re.search(events, run(*command).stdout)
    assert re.search(events, record(*command, options=["--sync", "--heap"]).stdout)
    assert table("WaitKind", "idle")["condition"] > 0
