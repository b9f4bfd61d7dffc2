"""Thread states and futex waits without the agent's help, from each source of them."""
import json
import re

import pytest

from harness import MOBJ, as_ordinary_user, needs_two_cpus, open_build, program, report, run
from record_support import (FILE, cases, has_recorded, info, need, recording, rows, running, total,
                            wait_until)

WAYS = ["sampled", "ordinary", "polled"]


def record_in(way, *command, options=()):
    """With switch samples, as an ordinary user, or with /proc alone."""
    need("wait-polling")
    if way == "sampled":
        need("wait-stacks", "all")
        return run(MOBJ, "record", "-f", "-o", FILE, *options, *command)
    source = ("--source", "signal") if way == "polled" else ()
    return as_ordinary_user(open_build() / "mobj", "record", "-f", "-o", FILE, *source, *options,
                            *command)


def sample(name):
    return open_build() / "samples" / name


def within(function):
    return f'FNAME("{function}") SOME IN STACK'


@pytest.mark.parametrize("options", [(), ("--sync",)])
def test_a_global_lock_is_counted_once(options):
    done = record_in("sampled", sample("global_lock"), "--seconds", "0.4", options=options)
    waited = float(re.search(r"lock_global waited (\S+)", done.stdout)[1]) * 1e9
    waits = rows("Lock,Function", "sync")
    assert next(iter(waits)) == ("global_mutex", "lock_global")
    assert waits["global_mutex", "lock_global"] == pytest.approx(waited, rel=0.1)
    assert total("blocked", within("lock_global")) == pytest.approx(waited, rel=0.1)


@needs_two_cpus
@pytest.mark.parametrize("way", WAYS[:2])
def test_the_lock_inside_rand_is_found(way):
    in_libc = 'FNAME("rand(om)?|.*lll_lock_wait_private") SOME IN STACK'
    in_futex = f'IS_KERNEL && {within("do_futex")} && {within("roll_dice")}'
    for seconds in (0.5, 5):  # on a busy machine the threads seldom meet
        record_in(way, sample("hidden_lock"), "--seconds", seconds)
        if total("waits", in_libc) >= 10 and (way != "sampled" or total("events", in_futex)):
            break
    assert "libc" in next(iter(rows("Region", "waits")))
    if way == "sampled":
        assert total("waits", f'{in_libc} && {within("roll_dice")}') >= total("waits") / 2
        assert total("events", in_futex) > 0


@pytest.mark.parametrize("way", WAYS)
def test_a_stall_shows_the_lock_and_its_sleeping_holder(way):
    done = record_in(way, sample("stall"), "--threads", "20", "--seconds", "1", "--after", "0.4",
                     "--stall", "0.5", "--every", "9")
    began, ended = map(float, re.search(r"from (\S+) s to (\S+) s", done.stdout).groups())
    assert total("blocked", within("write_to_disk")) >= (ended - began) * 0.3e9
    holding = report(FILE, "TSTAMP / 100ms", "--metrics", "blocked", "--sort", "blocked",
                     "--filter", within("write_to_disk"))
    during = f"TSTAMP / 100ms == {holding['rows'][0]['keys'][0]}"
    assert next(iter(rows("Lock,Function", "sync", during))) == ("table_lock", "handle_request")
    for_work = "WAIT_KIND IN (WAIT_CONDITION,WAIT_JOIN)"
    assert total("threads", f"IS_WAIT && WAIT_TIME > 100ms && !({for_work})") >= 10


def check_the_deadlock():
    assert set(rows("Lock,Function", "sync", "WAIT_TIME > 150ms")) == {
        ("held_mutex", "await_mutex"), ("held_rwlock", "await_rwlock")}
    for function, kind in [("mutex", "MUTEX"), ("rwlock", "READ_LOCK"), ("condition", "CONDITION"),
                           ("thread", "JOIN")]:
        waiting = f'IS_WAIT && {within("await_" + function)} && WAIT_TIME > 150ms'
        classed = total("blocked", f"{waiting} && WAIT_KIND == WAIT_{kind}")
        assert classed == total("blocked", waiting) > 0
    assert total("events", "EVT_TIME > 100ms") == 0


@pytest.mark.parametrize("source", ["clock", "signal"])
def test_waits_that_never_end_are_written_as_they_go_and_classed(source):
    need("wait-polling", "clock" if source == "clock" else "agent")
    with recording("--source", source, cases(), "deadlock") as recorder:
        wait_until(lambda: has_recorded("threads", 4, "IS_WAIT && WAIT_TIME > 300ms"),
                   "the waits are in the file")
        recorder.finish()
    check_the_deadlock()


def test_attaching_finds_the_threads_that_wait_already():
    need("wait-stacks", "wait-polling")
    with running(cases(), "deadlock") as target:
        target.order("x")
        with recording("--pid", target.pid) as recorder:
            wait_until(lambda: has_recorded("threads", 4, "IS_WAIT && WAIT_TIME > 300ms"),
                       "the waits are in the file")
            target.finish()
            recorder.finish()
    check_the_deadlock()


@pytest.mark.parametrize("way", WAYS[:2])
def test_a_storm_of_switches_keeps_its_totals(way):
    need("clock")
    done = record_in(way, program("switch_storm.c"), "--seconds", "1")
    measured = json.loads(done.stdout)
    blocked, preempted = rows("Thread", "blocked"), rows("Thread", "preempted")
    off_cpu = {thread: time + preempted.get(thread, 0) for thread, time in blocked.items()}
    least, most = measured["off_cpu"], measured["off_cpu"] + measured["cpu_in_waits"]
    assert 0.75 * least < off_cpu["player"] / 1e9 < 1.15 * most
    assert off_cpu["switch_storm"] == pytest.approx(measured["main_off_cpu"] * 1e9, rel=0.25)
    assert total("events", "KIND != KIND_CLOCK") < 10000 * info()["duration"] / 1e9


def test_the_waits_of_a_storm_are_estimated_without_bias():
    errors = []
    for _ in range(4):  # noise on a busy machine may spoil one run; a bias spoils them all
        done = record_in("sampled", program("switch_storm.c"), "--seconds", "0.6")
        errors.append((total("waits", within("await_turn")) / json.loads(done.stdout)["sleeps"] - 1,
                       total("sync") / rows("Thread", "blocked")["player"] - 1))
        if max(map(abs, errors[-1])) < 0.1:
            return
    pytest.fail(f"the errors of waits and sync were {errors}")


def test_states_can_be_left_out():
    run(MOBJ, "record", "-o", FILE, "--no-states", "sleep", "0.01")
    assert info()["states"] is None and "blocked" not in info()["metrics"]
