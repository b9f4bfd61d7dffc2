"""`mobj compare` of whole runs."""
import csv
import re

from diagnose_support import MS, contended, made_up, record_enough
from harness import mobj, mobj_json, needs_two_cpus, program, sample


def counting(output, milliseconds, address, distance):
    """Two threads on two CPUs add to words that lie so far apart."""
    return made_up(({"tstamp": tick * MS + thread, "tid": 100 + thread, "pid": 100, "cpuid": thread,
                     "kind": "KIND_CLOCK", "period": MS, "op": "atomic", "size": 8,
                     "vaddr": address + thread * distance}
                    for tick in range(milliseconds) for thread in (0, 1)), output)


def fates(*arguments):
    return {fate: [(finding["kind"], finding["object"]) for finding in findings]
            for fate, findings in mobj_json("compare", *arguments)["findings"].items() if findings}


def test_times_and_findings_of_whole_runs():
    before, after = counting("before.mobj", 900, 0x1000, 8), counting("after.mobj", 450, 0x9000, 0)
    assert fates(before, after) == {"gone": [("false-sharing", None)],
                                    "new": [("true-sharing", None)]}
    result = mobj_json("compare", before, after)
    assert result["cpu"] == {"before": 1800 * MS, "after": 900 * MS, "difference": -900 * MS,
                             "ratio": 0.5, "within_error": False}
    assert round(result["elapsed"]["ratio"], 2) == 0.5
    assert {part["name"]: part["after"] for part in result["breakdown"]}["memory"] == 900 * MS
    text = mobj("compare", before, after, "--fail-on-new", status=3).stdout
    assert "1 gone, 0 kept, 1 new" in text and "within sampling error" not in text
    rows = csv.DictReader(mobj("compare", before, after, "--format", "csv").stdout.splitlines())
    assert {row["what"]: row["before"] for row in rows}["gone: false-sharing"] == str(1800 * MS)
    mobj("compare", before, after, "--fail-on-new", "--set", "VADDR < 0x2000")


@needs_two_cpus
def test_findings_are_matched_by_name_though_they_move():
    first = contended("false_sharing")
    second = record_enough(sample("false_sharing"), "--seconds")
    assert ("false-sharing", "array") in fates(first, second)["kept"]
    other = record_enough(program("gain_cases.c"), "atomics")
    assert ("false-sharing", "array") in fates(first, other)["gone"]


def test_a_small_difference_is_within_sampling_error():
    before = counting("before.mobj", 500, 0x1000, 8)
    after = counting("after.mobj", 510, 0x1000, 8)
    result = mobj_json("compare", before, after, "--fail-on-new")
    assert result["cpu"]["within_error"] and result["elapsed"]["within_error"]
    text = mobj("compare", before, after).stdout
    assert re.search("kept: false-sharing.*within sampling error", text)


def test_a_finding_is_not_simply_gone_from_a_run_of_few_samples():
    before = counting("before.mobj", 500, 0x1000, 8)
    after = counting("after.mobj", 2, 0x1000, 8)
    assert "after: too few samples (4), so a finding may be missing" in " ".join(
        mobj("compare", before, after).stdout.split())
    assert "without --by" in mobj("compare", before, after, "--by", "CPU", "--fail-on-new",
                                  status=2).stderr
