"""What keeps a recording cheap and even: events on CPUs, the budget, and clocks without a phase."""
import json
import re

import pytest

from harness import as_ordinary_user, mobj, open_build, program, record, sample
from record_support import CLOCK, FILE, cases, info, need, rows, running, total

WAYS = ["per CPU", "per thread"]


def record_in(way, *command, options=()):
    if way == "per CPU":
        need("all")
        return record(*command, options=(*CLOCK, *options))
    need("clock", runner=as_ordinary_user)
    return as_ordinary_user(open_build() / "mobj", "record", "-f", "-o", FILE, "--per-thread",
                            *CLOCK, *options, *command)


def error_of_early_share(way, *arguments):
    done = record_in(way, program("phases.c"), "--seconds", 0.8, *arguments)
    early, late = (total("cpu", f'FNAME("{name}") SOME IN STACK') for name in ("early", "late"))
    return abs(early / (early + late) - float(done.stdout))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("cycle, threads", [(0.001, 0), (0.0022, 1), (0.0008, 1)])
def test_no_phase_of_a_program_is_favoured(way, cycle, threads):
    """A clock in step with these gives `early` none of the time, or all of it."""
    arguments = "--cycle", cycle, "--threads", threads
    assert any(error_of_early_share(way, *arguments) < 0.1 for _ in range(3))


def test_events_on_cpus_leave_other_processes_out():
    with running(sample("false_sharing"), "--seconds", 60):
        record_in("per CPU", "sh", "-c", "sleep 0.2; sleep 0.1")
    assert {name.split()[-1] for name in rows("Process", "events")} <= {"sh", "sleep"}
    assert total("blocked") > 0.3e9


@pytest.mark.parametrize("way", WAYS)
def test_a_rate_that_the_machine_cannot_keep_loses_no_time(way):
    done = record_in(way, sample("false_sharing"), "--seconds", 0.3, options=("--rate", 50000))
    assert (info()["rate"] < 50000) == ("sampling at" in done.stderr)
    assert not re.search("threads ended|setuid", done.stderr)
    assert info()["missed_cpu"] < total("cpu") or re.search("skipped samples|lost", done.stderr)


@pytest.mark.parametrize("way", WAYS)
def test_a_small_budget_thins_switches_and_keeps_their_totals(way):
    def off_cpu_is_right():
        done = record_in(way, program("switch_storm.c"), "--seconds", 1.5,
                         options=("--overhead", 1))
        measured = json.loads(done.stdout)
        least, most = measured["off_cpu"], measured["off_cpu"] + measured["cpu_in_waits"]
        off_cpu = sum(rows("Thread", metric).get("player", 0)
                      for metric in ("blocked", "preempted"))
        if measured["sleeps"] > 60000:  # fewer are paid for from what the budget starts with
            assert any("--overhead 1" in note and "context switches" in note
                       for note in info()["notes"])
        return 0.75 * least < off_cpu / 1e9 < 1.25 * most

    assert any(off_cpu_is_right() for _ in range(3))
    assert info()["lost"] == 0


def test_the_summary_and_info_say_what_the_recording_cost():
    need("clock")
    done = record(sample("false_sharing"), "--seconds", 0.2, options=CLOCK)
    assert re.search(r"cost: \S+ m?s of CPU time in the recorder, and about [\d.]+% of",
                     done.stderr)
    assert 0 < info()["sampling_cost"] < total("cpu") / 4 and info()["recorder_cpu"] > 0
    assert "Recorder's CPU time" in mobj("info", FILE).stdout


@pytest.mark.parametrize("options, words", [(("--overhead", 0), "--overhead"),
                                            (("--all", "--per-thread"), "whole CPUs")])
def test_options_that_make_no_sense_are_refused(options, words):
    assert words in mobj("record", *options, cases(), status=2).stderr
