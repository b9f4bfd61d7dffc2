"""What the tests of `mobj diagnose` share."""
import os
import time

import pytest

from harness import imported, mobj_json, record, recording, report

MS = 10**6


def diagnosis(file, *options):
    """Every finding that a test sees is also held against `report` under the finding's filter."""
    result = mobj_json("diagnose", file, *options)
    shares = [finding["share"] for finding in result["findings"]]
    assert shares == sorted(shares, reverse=True) and all(0 < share <= 1 for share in shares)
    for finding in result["findings"]:
        assert finding["summary"] and finding["advice"]
        check_evidence(file, finding)
    return result


def findings(file, *options):
    return diagnosis(file, *options)["findings"]


def kinds(file, *options):
    return [finding["kind"] for finding in findings(file, *options)]


def first(file, *options):
    result = diagnosis(file, *options)
    assert result["findings"], result
    return result["findings"][0]


def notes(file, *options):
    return "\n".join(diagnosis(file, *options)["notes"])


def check_evidence(file, finding):
    def total(metrics, narrower="TRUE", scope=finding["filter"]):
        sums = report(file, "Experiment", "--metrics", metrics, "--set", scope, "--and", narrower)
        return sum(value or 0 for value in sums["total"].values())

    evidence = finding["evidence"]
    if "bytes" in evidence:
        assert total("samples") >= evidence["samples"] > 0
        assert evidence["lines"] > 1 or total("samples") == evidence["samples"]
        assert total("mem") >= evidence["mem"]
    elif "footprint" in evidence:
        assert total("mem") == evidence["mem"]
    elif "estimated" in evidence:
        assert total("cpu") == evidence["cpu"]
    elif evidence.get("inferred"):
        assert 0 < total("cpu,blocked") <= evidence.get("cpu", evidence.get("asleep"))
    elif finding["kind"] == "kernel-lock":
        assert total("cpu,blocked") == sum(map(evidence.get, ["spinning", "taking", "asleep"]))
    elif finding["kind"] == "spin":
        assert total("cpu", "IS_SPIN") == evidence["spin_loop"]
        assert total("cpu", "IS_ATOMIC && !IS_SPIN") == evidence["locked_instruction"]
    elif finding["kind"] == "stall":
        waiters = f"THREAD_UID != {evidence.get('cause_thread', 0)}"
        metrics = "sync,idle" if finding["address"] else "blocked"
        assert total(metrics, waiters) <= evidence["waited"] <= total(metrics)
    elif finding["kind"] == "serial":
        assert total("cpu") >= evidence["alone"] > 0
    elif finding["kind"] == "blocked":
        assert total("blocked") == evidence["blocked"]
    elif finding["kind"] == "wake-storm" and not evidence["wakers_recorded"]:
        assert total("blocked") > 0 and total("wakes") == 0
    elif finding["kind"] == "wake-storm":
        assert total("wakes") >= evidence["wakes"] and total("cpu") >= evidence["futile"]
    elif "row_share" in evidence:
        whole = total(evidence["metric"], scope="TRUE")
        assert total(evidence["metric"]) <= (evidence["row_share"] + 1e-6) * whole
        assert total(evidence["metric"]) == pytest.approx(evidence["row_share"] * whole, rel=0.5)
    elif "barrier_time" in evidence:
        assert total("cpu,blocked") >= 0.9 * evidence["barrier_time"]
    elif finding["kind"] == "imbalance":
        assert total("sync", "WAIT_KIND == WAIT_BARRIER") == evidence["sync"]
    else:
        assert total("sync") == evidence["sync"]


def made_up(rows, output="run.mobj"):
    """An experiment from events, each a dictionary by CSV column."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    return imported("".join(",".join(map(str, line)) + "\n" for line in lines), output)


def has_run_enough(file, cpus):
    """Whether the program had a fair time on so many CPUs, which a busy machine may deny it."""
    rows = report(file, "CPU", "--metrics", "cpu", "--sort", "cpu")["rows"]
    return len(rows) >= cpus and rows[cpus - 1]["cpu"] >= 100 * MS


def give_up(cpus):
    """Too little was recorded. That is the machine's fault only if it starves a plain loop too."""
    loops = []
    for _ in range(cpus):
        loops.append(os.fork())
        if not loops[-1]:
            end = time.monotonic() + 0.5
            while time.monotonic() < end:
                pass
            os._exit(0)
    usages = [os.wait4(loop, 0)[2] for loop in loops]
    if sum(usage.ru_utime + usage.ru_stime for usage in usages) < 0.5 * (cpus - 0.4):
        pytest.skip("the machine is too busy to run the program")
    pytest.fail(f"{cpus} CPUs are free, yet the recording does not show that much time on them")


def record_enough(*command, options=(), cpus=2, recorder=record):
    """Records a command that ends with its length in seconds."""
    for seconds in (0.4, 1.5, 6):
        recorder(*command, seconds, options=options)
        if has_run_enough("run.mobj", cpus):
            return "run.mobj"
    return give_up(cpus)


def contended(name):
    """A shared recording of a sample whose threads have run side by side."""
    for longer in (), ("--seconds", 4):
        if has_run_enough(recording(name, *longer), 2):
            return recording(name, *longer)
    return give_up(2)
