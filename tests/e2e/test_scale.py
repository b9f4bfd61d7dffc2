"""`mobj scale`. How near its gains come is measured by the benchmark `gain`."""
import json
import os
from pathlib import Path

import pytest

from harness import (as_ordinary_user, interrupted, mobj, mobj_json, needs_two_cpus, open_build,
                     program, report, sample)

pytestmark = needs_two_cpus


def busy_seconds():
    """Of the whole machine, stolen time included, and of this process's children."""
    user, nice, system, _, _, irq, softirq, steal = map(
        int, Path("/proc/stat").read_text().split()[1:9])
    times = os.times()
    return ((user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK"),
            times.children_user + times.children_system)


def scale(*command, options=(), start=mobj):
    """Where mobj finds the machine busy or unsteady, it must be so by the machine's own count."""
    for rounds in 1, 3:
        before = busy_seconds()
        result = json.loads(start("scale", "--cpus", "1,2", "--repeat", rounds, "--format", "json",
                                  *options, "--", *command).stdout)
        machine, own = (end - begin for begin, end in zip(before, busy_seconds()))
        if "quieter machine" not in (result["why_no_gain"] or ""):
            return result
    spreads = [max(times) / min(times) for width in result["runs"]
               for times in [[run["cpu"] / (run["rate"] or 1) for run in width["repeats"]]]]
    if machine > 1.05 * own or max(spreads) > 1.15:
        pytest.skip("the machine is too busy or unsteady")
    return result


def case(*words):
    return program("gain_cases.c"), *words


def largest_loss(result):
    assert result["lost"], result["why_no_gain"]
    return max(result["lost"], key=lambda loss: loss["speedup"])["name"]


def test_false_sharing_gets_its_gain_without_privilege_and_the_runs_open_together():
    def start(*arguments):
        return as_ordinary_user(open_build() / "mobj", *arguments)

    result = scale(*case("atomics", 2), start=start)
    narrow, wide = result["runs"]
    finding = result["findings"][0]
    assert (narrow["cpus"], narrow["speedup"], wide["cpus"]) == (1, 1, 2)
    assert (finding["kind"], finding["object"]) == ("false-sharing", "tallies")
    assert 0 <= finding["gain_low"] <= finding["gain"] <= finding["gain_high"] <= 1
    assert finding["gain"] == pytest.approx(1 - narrow["cpu"] / wide["cpu"], abs=0.25)
    assert sum(loss["speedup"] for loss in result["lost"]) == pytest.approx(
        max(2 - wide["speedup"], 0))
    # The program pins its threads to two CPUs, which must not undo the narrow runs.
    rows = report(result["folder"], "Experiment", "--metrics", "cpus", "--sort", "name",
                  "--and", "KIND == KIND_CLOCK && !IS_KERNEL")["rows"]
    assert [row["cpus"] for row in rows] == [width["cpus"] for width in result["runs"]
                                             for _ in width["repeats"]]
    assert mobj_json("diagnose", result["folder"])["findings"]
    summary = mobj("diagnose", result["folder"], "--format", "markdown").stdout
    assert f"| 2 | {wide['speedup']:.2f}x |" in summary and result["file"] in summary


def test_a_program_that_pins_itself_is_held_to_its_cpus():
    mobj("scale", "--cpus", "1,2", "--repeat", 1, "sh", "-c",
         "taskset -p ffff $$; echo {n} $(nproc) >> log")
    assert Path("log").read_text().splitlines()[2] == "1 1"


@pytest.mark.parametrize("name, loss", [("serial", "serial"), ("uneven", "imbalance")])
def test_idle_cpus_are_put_down_to_their_cause(name, loss):
    result = scale(*case(name))
    assert largest_loss(result) == loss
    assert all((finding["gain"] or 0) < 0.2 for finding in result["findings"])


@pytest.mark.parametrize("name, words", [("pool", "1 busy thread on 1 CPU and 2 on 2"),
                                         ("more-work", "such as honest_work")])
def test_runs_that_did_different_work_get_no_figure(name, words):
    result = scale(*case(name, 1.2))
    assert words in result["why_no_gain"] and not result["lost"]
    assert all(finding["gain"] is None for finding in result["findings"])


def test_a_program_that_runs_for_a_fixed_time_gets_no_figure():
    for seconds in 0.4, 2:  # until starting and ending it are a small part
        result = scale(program("watch_cases.c"), "one-word", seconds)
        walls = [run["wall"] for width in result["runs"] for run in width["repeats"]]
        if max(walls) < 1.02 * min(walls):
            break
    assert "--work" in result["why_no_gain"]
    assert all(finding["gain"] is None for finding in result["findings"])


def test_a_rate_stands_in_for_the_work():
    result = scale(sample("spin_counter"), "--seconds", 0.25, options=("--work", r"(\d+) million"))
    assert result["findings"][0]["gain"] > 0.3 and result["runs"][0]["rate"] > 0


def test_a_run_that_takes_far_too_long_is_ended_and_explained():
    script = f"[ {{n}} = 2 ] || exec {program('gain_cases.c')} ping-pong"
    done = mobj("scale", "--cpus", "1,2", "sh", "-c", script)
    text = " ".join(done.stdout.split())
    assert "A run on 1 CPU took far too long" in text and "in ping_pong" in text
    assert "No gain can be given" in text and "will run 15 times" in done.stderr


def test_a_failure_keeps_the_finished_runs():
    script = "echo >> log; [ $(wc -l < log) -le 3 ] || { echo broken; exit 5; }"
    done = mobj("scale", "--cpus", "1,2", "-o", "50% done", "sh", "-c", script, status=1)
    assert "failed with status 5 on 1 CPU; it last printed:\nbroken" in done.stderr
    assert "broken" not in done.stdout and "kept 2 runs" in done.stderr
    assert sorted(path.name for path in Path("50% done").glob("*.mobj")) == [
        "cpus1.run1.mobj", "cpus2.run1.mobj"]
    assert "holds experiments" in mobj("scale", "-o", "50% done", "true", status=1).stderr


def test_an_interrupt_keeps_the_finished_runs():
    _, errors = interrupted("scale", "--cpus", "1,2", finished_runs=4)
    assert "interrupted after 4 of 15 runs" in errors
    assert len(mobj_json("info", "scale.1")["experiments"]) == 3


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "takes a command"),
    (["--cpus", "1", "true"], 2, "two numbers or more"),
    (["--cpus", "1,99999", "true"], 2, "not 99999"),
    (["--cpus", "1,,2", "true"], 2, "such as 1,2,4"),
    (["--format", "csv", "true"], 2, "text or json"),
    (["no-such-command"], 1, "no such command"),
    (["-o", "missing/folder", "true"], 1, "cannot make the folder"),
])
def test_a_wrong_call_leaves_nothing(arguments, status, message, folder):
    assert message in mobj("scale", *arguments, status=status).stderr
    assert not list(folder.iterdir())
