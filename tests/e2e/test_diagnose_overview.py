"""Where the time went, the costliest code and data, and what was not judged."""
import random

import pytest

from diagnose_support import MS, diagnosis, made_up
from harness import BUILD, mobj, mobj_json, need, recording, report, run, sample


def clock(count, **columns):
    return [{"tstamp": n * MS, "tid": 1, "kind": "KIND_CLOCK", "period": MS, "pc": 0x400, **columns}
            for n in range(count)]


def computing(count, **columns):
    return clock(count, reason="REASON_NO_ACCESS", **columns)


def loading(count):
    return clock(count, pc=0x500, vaddr=0x1000, op="load", loop_pattern="PATTERN_FIXED")


def interval(kind, length, **columns):
    return {"tstamp": 0, "tid": 1, "kind": f"KIND_{kind}", "evt_time": length * MS,
            "wait_time": length * MS, **columns}


def unjudged(file, *options):
    return {entry["what"]: entry["share"] for entry in diagnosis(file, *options)["unjudged"]}


def test_the_parts_divide_all_time_but_waits_for_work():
    file = made_up([
        *computing(100), *loading(300), *clock(150, is_kernel=1, reason="REASON_KERNEL"),
        *computing(50, is_spin=1), interval("PREEMPTED", 120), interval("BLOCKED", 80),
        interval("BLOCKED", 200, is_wait=1, wait_kind="WAIT_MUTEX", vaddr=0x2000),
        interval("BLOCKED", 900, is_wait=1, wait_kind="WAIT_CONDITION", vaddr=0x3000),
        interval("BLOCKED", 900, is_wait=1, wait_kind="WAIT_SEMAPHORE", vaddr=0x4000)])
    result = diagnosis(file)
    parts = {"compute": 100, "memory": 300, "kernel": 150, "spin": 50, "lock-wait": 200,
             "blocked": 80, "preempted": 120, "unsampled": 0}
    assert result["thread_time"] == 1000 * MS
    assert {part["name"]: round(1000 * part["share"]) for part in result["breakdown"]} == parts
    for part in result["breakdown"]:
        total = report(file, "Kind", "--metrics", "cpu,blocked,preempted", "--set", part["filter"])
        assert sum(total["total"].values()) == parts[part["name"]] * MS, part
    assert mobj("diagnose", file).stdout.startswith(
        "Where 1.00 s of thread time went, apart from waits for work:\n"
        "   memory 30%, lock-wait 20%, kernel 15%, preempted 12%, compute 10%, blocked 8%, "
        "spin 5%\n")


def test_the_costliest_code_is_named_when_nothing_is_wrong():
    result = diagnosis(made_up([*computing(100), *loading(300)]))
    assert not result["findings"] and not result["unjudged"]
    assert [(spot["function"], spot["pattern"], spot["share"]) for spot in result["hot"]] == [
        ("0x500", "one address", 0.75), ("0x400", None, 0.25)]
    mobj("diagnose", "run.mobj", "--strict", status=0)


def test_samples_without_addresses_are_no_all_clear():
    file = made_up([*loading(20), *clock(480, reason="REASON_NO_CODE")])
    assert unjudged(file) == {"samples without an address": 0.96}
    text = mobj("diagnose", file, "--strict", status=4).stdout
    assert "not all of the run could be judged" in text and "perf map" in text
    mobj("diagnose", file, "--fail-on", "any", status=0)


def test_strict_wants_enough_samples_and_yields_to_fail_on():
    mobj("diagnose", made_up(computing(50)), "--strict", status=4)
    file = made_up({"tstamp": n * MS, "tid": 1 + n % 2, "cpu": n % 2, "vaddr": 64 + 8 * (n % 2),
                    "op": "store"} for n in range(400))
    assert unjudged(file).keys() == {"CPU time", "waiting", "access patterns"}
    assert not diagnosis(file)["breakdown"]
    mobj("diagnose", file, "--strict", status=4)
    mobj("diagnose", file, "--strict", "--fail-on", "false-sharing", status=3)


def test_a_healthy_program_is_judged_whole():
    need("clock", "kernel")
    file = recording("column_walk", "--fixed")
    result = diagnosis(file)
    assert not result["unjudged"]
    assert sum(part["share"] for part in result["breakdown"]) == pytest.approx(1)
    spots = [spot for spot in result["hot"] if spot["function"] == "sum_by_rows"]
    assert spots and all(spot["source"].startswith("column_walk.c:") for spot in spots)
    whole = report(file, "Kind", "--metrics", "cpu")["total"]["cpu"]
    for spot in spots:
        own = report(file, "Kind", "--metrics", "cpu", "--set", spot["filter"])["total"]["cpu"]
        assert spot["share"] == pytest.approx(own / whole, rel=0.25)


def test_an_excerpt_of_a_long_recording_gives_the_shares_of_the_whole():
    run(BUILD / "tests/dataset_tool", "stacks", 4100000, "long.mobj")
    result = mobj_json("diagnose", "long.mobj")

    def cost(filter):
        return report("long.mobj", "Kind", "--metrics", "mem", "--set", filter)["total"]["mem"]

    spot, finding = result["hot"][0], result["findings"][0]
    assert spot["share"] == pytest.approx(cost(spot["filter"]) / cost("TRUE"), rel=0.05)
    assert finding["evidence"]["mem"] == cost(finding["filter"])


def test_drill_warns_of_a_row_that_leads_by_chance():
    chance = random.Random(1)
    file = made_up({"tid": 1, "vaddr": 8 * chance.randrange(100000)} for _ in range(500))
    assert "may lead by chance" in mobj("drill", file, "VA_Line", "Vaddr").stderr
    assert "by chance" not in mobj("drill", file, "Thread", "Vaddr").stderr


def test_page_faults_are_neither_hardware_nor_time():
    need("clock")
    done = mobj("record", "-o", "run.mobj", "--event", "page-faults:period=8",
                sample("column_walk"), "--seconds", 0.1)
    assert "from the software source" in done.stderr
    for finding in mobj_json("diagnose", "run.mobj")["findings"]:
        assert finding["kind"] != "imbalance" and finding["evidence"].get("unit", "ns") == "ns"
