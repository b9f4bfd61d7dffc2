"""A perf.data of clock and switch samples takes the path of a recording, so it needs no PMU."""
from harness import mobj_json, need, needs_two_cpus, program, report, run, sample, tool

PERF_RECORD = "record", "-q", "-N", "-o", "perf.data", "--call-graph", "dwarf"


def labels(by, metric, *options):
    rows = report("perf.data", by, "--metrics", metric, "--sort", metric, *options)["rows"]
    return [tuple(row["labels"]) for row in rows if row[metric]]


@needs_two_cpus
def test_false_sharing_is_found_by_field():
    need("clock")
    run(tool("perf"), *PERF_RECORD, "-e", "cpu-clock", "-F", 1000, program("shared_fields.c"),
        "--seconds", 0.6)
    finding = mobj_json("diagnose", "perf.data")["findings"][0]
    assert finding["kind"] == "false-sharing"
    assert all(field in str(finding) for field in ("traffic.sent", "traffic.received"))
    assert set(labels("Field", "mem")[:2]) == {("traffic.sent",), ("traffic.received",)}


def test_sleeps_get_their_stacks_and_locks_from_switch_samples():
    need("wait-stacks")
    run(tool("perf"), *PERF_RECORD, "-m", "8M", "--switch-events", "-e", "cpu-clock/freq=200/",
        "-e", "context-switches/period=1/",
        sample("global_lock"), "--seconds", 0.3)
    assert labels("Lock,Function", "sync")[0] == ("global_mutex", "lock_global")
    assert ("lock_global",) in labels("Function", "blocked")
