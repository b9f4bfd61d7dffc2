"""Writers that no sample sees: the rule on written events, and the watchpoints on real programs."""
import pytest

from diagnose_support import MS, diagnosis, findings, kinds, made_up, record_enough
from harness import (as_ordinary_user, mobj_json, need, needs_two_cpus, open_build, program, record,
                     report, run, sample)

LINE = 0x1000


def read_and_watched(offset=8, writes=20000, cpu=1, start=0):
    """Thread 100 reads a line for 500 ms, while 101 computes, and is caught writing to it."""
    common = {"pid": 100, "kind": "KIND_CLOCK", "period": MS}
    for tick in range(500):
        yield {**common, "tstamp": tick * MS, "tid": 100, "cpuid": 0, "op": "load", "size": 8,
               "vaddr": LINE}
        yield {**common, "tstamp": tick * MS, "tid": 101, "cpuid": cpu,
               "reason": "REASON_NO_ACCESS"}
    for tick in range(start + 50, start + 500, 50):
        yield {"pid": 100, "kind": "KIND_WATCH", "period": writes, "tstamp": tick * MS + 1,
               "tid": 101, "cpuid": cpu, "op": "store", "size": 8, "vaddr": LINE + offset}


@pytest.mark.parametrize("changes, expected", [
    ({}, ["false-sharing"]),
    ({"offset": 0}, ["true-sharing"]),
    ({"offset": 64}, []),
    ({"writes": 50}, []),
    ({"cpu": 0}, []),
    ({"start": 2000}, []),
])
def test_a_watched_write_counts_when_it_is_frequent_and_meets_a_reader(changes, expected):
    assert kinds(made_up(read_and_watched(**changes))) == expected


def test_a_hit_has_no_cost():
    file = made_up(read_and_watched())
    total = report(file, "Thread", "--metrics", "cpu,mem,samples,stores,watched")["total"]
    assert total == {"cpu": 1000 * MS, "mem": 500 * MS, "samples": 1000, "stores": 0,
                     "watched": 9 * 20000}
    assert [(row["offset"], row["thread"], row["access"], row["samples"])
            for row in findings(file)[0]["evidence"]["bytes"]] == [(0, 100, "read", 500),
                                                                   (8, 101, "write", 0)]


def test_a_queues_indices_get_their_advice():
    def events(is_queue):
        for tick in range(600):
            for side in 0, 1:
                reads_other = is_queue and tick % 3
                yield {"tstamp": tick * MS + side, "pid": 100, "tid": 100 + side, "cpuid": side,
                       "kind": "KIND_CLOCK", "period": MS, "size": 8,
                       "op": "load" if reads_other else "store",
                       "vaddr": LINE + 8 * (1 - side if reads_other else side)}

    queue = findings(made_up(events(True)))[0]
    assert queue["evidence"]["use"] == "queue" and "copy of the other's index" in queue["advice"]
    assert "use" not in findings(made_up(events(False)))[0]["evidence"]


@needs_two_cpus
@pytest.mark.parametrize("use, words", [("reference-count", "pass it by reference"),
                                        ("read-lock", "sequence lock"), ("counter", "add them up")])
def test_the_advice_fits_the_use(use, words):
    found = [finding for finding in findings(record_enough(program("sharing_uses.cc"), use))
             if finding["evidence"].get("use") == use]
    assert found and found[0]["kind"] == "true-sharing" and words in found[0]["advice"]


def sharing_in(*command, recorder=record):
    """A short run on a busy machine may end before its threads have been watched."""
    need("watchpoints")
    for seconds in 0.6, 3:
        recorder(*command, seconds)
        found = [finding for finding in mobj_json("diagnose", "run.mobj")["findings"]
                 if finding["kind"].endswith("sharing")]
        if found:
            return found[0]
    total = report("run.mobj", "Experiment", "--metrics", "preempted,cpu")["total"]
    if total["preempted"] > 0.3 * total["cpu"]:
        pytest.skip("the machine is too busy to run the threads side by side")
    raise AssertionError(mobj_json("diagnose", "run.mobj"))


@needs_two_cpus
def test_a_rare_writer_is_named_without_privilege():
    need("watchpoints", runner=as_ordinary_user)

    def recorder(*command):
        as_ordinary_user(open_build() / "mobj", "record", "-f", "-o", "run.mobj", *command)

    finding = sharing_in(open_build() / "samples/rare_writer", "--seconds", recorder=recorder)
    writer, = (row for row in finding["evidence"]["bytes"] if row["watched"])
    assert (finding["kind"], writer["field"]) == ("false-sharing", "server.served")
    assert writer["source"].startswith("rare_writer.c:")


@needs_two_cpus
@pytest.mark.parametrize("case, written", [("one-word", {4}), ("processes", {4}),
                                           ("drift", {0, 8})])
def test_unseen_stores_are_found(case, written):
    finding = sharing_in(program("watch_cases.c"), case)
    assert finding["kind"] == "false-sharing"
    assert {row["offset"] for row in finding["evidence"]["bytes"] if row["watched"]} == written


@needs_two_cpus
def test_a_line_that_others_seldom_or_never_write_has_no_finding():
    assert not kinds(record_enough(program("watch_cases.c"), "seldom"))
    assert not kinds(record_enough(sample("rare_writer"), "--fixed", "--seconds"))


@needs_two_cpus
def test_without_breakpoints_rare_writers_are_unjudged():
    need("clock")
    file = record_enough(program("watch_cases.c"), "seldom", options=["--no-breakpoints"])
    unjudged = {entry["what"]: entry["why"] for entry in diagnosis(file)["unjudged"]}
    assert "--no-breakpoints" in unjudged["rare writers"]
    assert report(file, "Thread", "--metrics", "watched")["total"]["watched"] is None


@needs_two_cpus
def test_a_program_gets_the_debug_registers():
    command = program("watch_cases.c"), "registers"
    if run(*command, 0.01).stdout.startswith("0 "):
        pytest.skip("this machine has no four watchpoints for a program")
    got, tries = map(int, record(*command, 0.5).stdout.split())
    assert got >= 0.8 * tries


@needs_two_cpus
def test_a_traced_process_is_left_its_debug_registers():
    need("watchpoints")
    if run(program("watch_cases.c"), "traced", 0, status=None).returncode:
        pytest.skip("ptrace is denied here")
    record(program("watch_cases.c"), "traced", 0.4)
    assert not report("run.mobj", "Thread", "--metrics", "watched")["total"]["watched"]
