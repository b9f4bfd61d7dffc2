"""`mobj report --timeline` in its three formats."""
import csv
import re

from harness import mobj, mobj_json, need_perf_events, record, report, sample


def import_marks():
    """Thread 1 has samples in the first half of two seconds, and thread 2 in the second."""
    rows = "".join(f"4096,{1 + n // 1000},{n * 10 ** 6}\n" for n in range(2000))
    mobj("import", "-", "-o", "marks.mobj", input="VADDR,TID,TSTAMP\n" + rows)


def test_text_has_a_row_a_thread_and_needs_no_colour():
    import_marks()
    text = mobj("report", "marks.mobj", "--timeline").stdout
    assert re.search(r"^1 +\|#{36,38} {36,38}\|$", text, re.M), text
    assert re.search(r"^2 +\| {36,38}#{36,38}\|$", text, re.M), text
    assert "|0.0s" in text and "|1.5s" in text and "\x1b" not in text
    assert "CPU time was not recorded" in text
    assert "No row for 1 more" in mobj("report", "marks.mobj", "--timeline", "--limit", "1").stdout
    assert "no events" in mobj("report", "marks.mobj", "--timeline", "--and", "TID == 3").stdout


def test_what_was_not_recorded_is_null():
    import_marks()
    timeline = mobj_json("report", "marks.mobj", "--timeline", "--and", "TID == 2")
    row, = timeline["rows"]
    assert (row["thread"], timeline["from"]) == ("2", 10 ** 9)
    assert set(row["total"].values()) == {None}


def test_a_global_lock_is_a_staircase_that_adds_up():
    need_perf_events()
    record(sample("global_lock"), "--seconds", "0.6", options=["--sync"])
    inside = ["--and", 'FNAME("lock_global") SOME IN STACK']
    timeline = mobj_json("report", "run.mobj", "--timeline", *inside)
    waits = {row["thread"]: row["total"]["lock_wait"] for row in timeline["rows"]}
    table = report("run.mobj", "Thread", "--metrics", "sync,cpu", *inside)
    assert waits == {row["keys"][0]: row["sync"] for row in table["rows"]}
    steps = sorted(row["strip"].count("L") for row in timeline["rows"])
    assert steps[0] == 0 and len(set(steps)) == 4
    # The sleep inside each wait is not counted again.
    assert timeline["all"]["total"]["blocked"] < table["total"]["sync"] / 10

    lines = mobj("report", "run.mobj", "--timeline", "--format", "csv", *inside).stdout.splitlines()
    assert sum(int(row["lock_wait"]) for row in csv.DictReader(lines)) == table["total"]["sync"]
