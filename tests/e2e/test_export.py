"""`mobj export` as pprof and as a trace, and its -o."""
import collections
import decimal
import gzip
import json
import os
import random
import re
from pathlib import Path

import pytest
from harness import MOBJ, imported, mobj, need, recording, report, run, tool

SOME_EVENTS = "tstamp,vaddr,cpuid,weight\n1,64,0,5\n2,0xffff800000001000,1,7\n3,,1,11\n"


def pprof(*arguments):
    return run(tool("go"), "tool", "pprof", "-top", "-nodefraction=0", "-unit=ns", *arguments,
               "run.pb.gz").stdout


def pprof_total(*arguments):
    return int(re.search(r"accounting for (\d+)", pprof(*arguments))[1])


def test_pprof_has_the_costs_of_report():
    file = recording("global_lock", options=("--sync",))
    mobj("export", file, "--format", "pprof", "-o", "run.pb.gz")
    assert "Type: cpu" in pprof()
    for metric in ("cpu", "sync"):
        shown = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*?)(?: \(\S*inline\))?$",
                           pprof(f"-sample_index={metric}"), re.M)
        rows = report(file, "Function", "--metrics", f"{metric},i.{metric}", "--limit", 0)["rows"]
        names = collections.Counter(row["labels"][0] for row in rows)
        costs = {name: (int(own), int(inclusive)) for own, inclusive, name in shown}
        assert sum(own for own, _ in costs.values()) == sum(row[metric] for row in rows)
        for row in rows:
            if row["labels"][0] and names[row["labels"][0]] == 1:
                assert costs[row["labels"][0]] == (row[metric], row[f"i.{metric}"])


def test_tagfocus_picks_a_field_and_a_thread():
    file = recording("false_sharing")
    mobj("export", file, "--by", "Field,Thread", "--metrics", "mem", "-o", "run.pb.gz")
    field = report(file, "Field", "--metrics", "mem")["rows"][0]
    assert pprof_total(f"-tagfocus=Field=^{re.escape(field['labels'][0])}$") == field["mem"]
    thread = report(file, "Thread", "--metrics", "mem")["rows"][0]
    assert pprof_total(f"-tagfocus=Thread={thread['keys'][0]}") == thread["mem"]
    assert pprof_total(f"-tagfocus=Thread_label={thread['labels'][0]}") == thread["mem"]


def test_pprof_keeps_events_without_stacks_and_the_key_0():
    mobj("export", imported(SOME_EVENTS), "--by", "CPU,Vaddr", "-o", "run.pb.gz")
    assert pprof_total() == 23
    assert pprof_total("-tagfocus=CPU=0") == 5
    assert pprof_total("-tagfocus=Vaddr=^0xffff800000001000$") == 7


@pytest.mark.parametrize("options, status, message", [
    (("--format", "pprof", "--metrics", "threads"), 2, "does not add up"),
    (("--format", "pprof", "--metrics", "sync"), 1, "was not recorded"),
    (("--format", "pprof", "--by", ",".join(["CPU"] * 8)), 2, "at most 7"),
    (("--format", "trace", "--by", "CPU"), 2, "trace has none"),
    (("--format", "trace", "--metrics", "cpu"), 2, "has no metrics"),
    (("--by", "Nothing"), 2, "Nothing"),
])
def test_a_failed_export_leaves_the_old_file(options, status, message):
    Path("out").write_text("old")
    done = mobj("export", imported(SOME_EVENTS), *options, "-o", "out", status=status)
    assert message in done.stderr
    assert Path("out").read_text() == "old" and sorted(os.listdir()) == ["out", "run.mobj"]


@pytest.mark.parametrize("name, format", [("a.csv", "csv"), ("a.folded", "folded"),
                                          ("a.pprof", "pprof"), ("a.json", "trace"), ("a", "csv")])
def test_a_file_gets_what_stdout_would(name, format):
    file = recording("false_sharing")
    assert mobj("export", file, "-o", name).stdout == ""
    run("sh", "-c", f'"$0" export "$1" --format {format} > piped', MOBJ, file)
    assert Path(name).read_bytes() == Path("piped").read_bytes()
    assert format != "pprof" or b"count_in_array" in gzip.decompress(Path(name).read_bytes())


def test_outputs_that_are_not_plain_files():
    file = imported(SOME_EVENTS)
    before = Path(file).read_bytes()
    assert "would be lost" in mobj("export", file, "-o", file, status=2).stderr
    assert Path(file).read_bytes() == before
    assert "No space" in mobj("export", file, "-o", "/dev/full", status=1).stderr
    assert "No space" in mobj("export", file, "--format=pprof", "-o", "/dev/full", status=1).stderr
    assert "No such file" in mobj("export", file, "-o", "none/a.csv", status=1).stderr
    Path("real").touch()
    Path("link").symlink_to("real")
    mobj("export", file, "-o", "link")
    assert Path("real").read_text() == mobj("export", file, "-o", "/dev/stdout").stdout != ""


def trace_of(*arguments):
    """The events by phase, with their times in ns."""
    text = mobj("export", *arguments, "--format", "trace").stdout
    events = json.loads(text, parse_float=lambda micro: int(decimal.Decimal(micro) * 1000))
    phases = collections.defaultdict(list)
    for event in events["traceEvents"]:
        phases[event["ph"]].append(event)
    return phases


def test_a_trace_names_its_locks_and_adds_up_to_sync():
    file = recording("global_lock", options=("--sync",))
    trace = trace_of(file)
    waited, reached = collections.Counter(), collections.Counter()
    for span in trace["X"]:
        if span["cat"] != "wake":
            assert span["ts"] >= reached[span["tid"]], "a viewer drops slices that overlap"
            reached[span["tid"]] = span["ts"] + span["dur"]
        if span["cat"] == "lock_wait":
            waited[span["name"]] += span["dur"] * span["args"].get("stands_for", 1)
    locks = report(file, "Lock", "--metrics", "sync")
    assert waited.total() == locks["total"]["sync"]
    assert waited.most_common(1)[0][0] == f"mutex: {locks['rows'][0]['labels'][0]}"
    assert {"global_lock", "worker0"} <= {event["args"]["name"] for event in trace["M"]}


def test_slices_are_joined_and_late_times_stay_exact():
    late = 1_700_000_000_123_456_789
    file = imported("tstamp,tid,pid,kind,evt_time,wait_time\n"
                    f"{late},7,7,KIND_BLOCKED,100,100\n{late + 100},7,7,KIND_BLOCKED,50,150\n"
                    f"{late + 150},7,7,KIND_BLOCKED,1,1\n")
    assert [(span["ts"], span["dur"]) for span in trace_of(file)["X"]] == [
        (late, 150), (late + 150, 1)]
    both = trace_of(file, file)["X"]
    assert len({span["pid"] for span in both}) == len({span["tid"] for span in both}) == 2


def test_each_moment_has_the_state_of_its_surest_event():
    chance = random.Random(1)
    rows, expected = ["tstamp,tid,kind,evt_time,period,is_wait,wait_kind"], {}
    for kind, state in (("CLOCK", "running"), ("BLOCKED", "blocked"), ("WAIT", "lock_wait")):
        for _ in range(60):
            tid, start, length = (chance.randint(1, most) for most in (3, 300, 7))
            expected |= {(tid, moment): state for moment in range(start, start + length)}
            rows.append({"CLOCK": f"{start + length},{tid},KIND_CLOCK,,{length},,",
                         "BLOCKED": f"{start},{tid},KIND_BLOCKED,{length},1,,",
                         "WAIT": f"{start},{tid},KIND_WAIT,{length},1,1,WAIT_MUTEX"}[kind])
    spans = trace_of(imported("\n".join(rows)))["X"]
    assert sum(span["dur"] for span in spans) == len(expected)
    assert {(span["tid"], span["ts"] + step): span["cat"]
            for span in spans for step in range(span["dur"])} == expected


def test_an_empty_trace_says_why():
    done = mobj("export", imported(SOME_EVENTS), "--format", "trace")
    assert json.loads(done.stdout)["traceEvents"] == [] and "the trace is empty" in done.stderr


def test_arrows_run_from_each_waker_to_the_end_of_the_sleep():
    need("all", "kernel", "wakers")
    file = recording("wake_storm", options=("--overhead", 25))
    trace = trace_of(file)
    wakes = report(file, "TSTAMP,Thread,WAITER_UID", "--metrics=events", "--limit=0",
                   "--and=KIND == KIND_WAKE && KNOWN(WAITER_UID)")["rows"]
    ends = {end["id"]: end for end in trace["f"]}
    assert wakes and len(trace["s"]) == len(ends) == sum(row["events"] for row in wakes)
    assert {(start["ts"], start["tid"], ends[start["id"]]["tid"]) for start in trace["s"]} == {
        tuple(map(int, row["keys"])) for row in wakes}
    marks = {(span["tid"], span["ts"]) for span in trace["X"] if span["cat"] == "wake"}
    assert {(end["tid"], end["ts"]) for end in trace["s"] + trace["f"]} == marks
    sleeps_end = {(span["tid"], span["ts"] + span["dur"]) for span in trace["X"]}
    for start in trace["s"]:
        end = ends[start["id"]]
        assert end["ts"] == start["ts"] or (end["tid"], end["ts"]) in sleeps_end
    assert any(ends[start["id"]]["ts"] > start["ts"] for start in trace["s"])
