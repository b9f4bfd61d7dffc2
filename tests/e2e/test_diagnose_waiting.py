"""Findings about locks, spinning, stalls and barriers, as root and as an ordinary user."""
import re

import pytest

from diagnose_support import MS, contended, findings, first, kinds, made_up, record_enough
from harness import as_ordinary_user, mobj_json, needs_two_cpus, open_build, program, record, report
from record_support import need

LOCK = 0x5000


def running(thread, start, end, **more):
    """Times are in ms."""
    return [dict(kind="KIND_CLOCK", tstamp=time * MS, tid=thread, period=MS, **more)
            for time in range(start, end)]


def interval(kind, thread, start, end, **more):
    """In slices, as the recorder writes it."""
    cuts = [start, *range(start // 100 * 100 + 100, end, 100), end]
    return [dict(kind=kind, tid=thread, tstamp=since * MS, evt_time=(until - since) * MS,
                 wait_time=(until - start) * MS, **more) for since, until in zip(cuts, cuts[1:])]


def waiting(thread, start, end, kind="WAIT_MUTEX", lock=LOCK):
    return interval("KIND_WAIT", thread, start, end, sobj=lock, vaddr=lock, wait_kind=kind,
                    is_wait=1)


def test_a_queue_is_contention_and_no_stall():
    events = [event for n in range(4) for event in running(1 + n, 200 * n, 200 * n + 200)]
    events += [event for n in range(1, 4) for event in waiting(1 + n, 0, 200 * n)]
    finding, = findings(made_up(events))
    evidence = finding["evidence"]
    assert (finding["kind"], finding["address"]) == ("lock-contention", hex(LOCK))
    assert (evidence["sync"], evidence["waits"], evidence["longest"]) == (1200 * MS, 3, 600 * MS)
    assert finding["share"] == pytest.approx(0.6) and "Hold the lock for less" in finding["advice"]


@pytest.mark.parametrize("wait", [waiting(2, 500, 505), waiting(2, 0, 900, "WAIT_CONDITION"),
                                  waiting(2, 0, 900, "WAIT_SEMAPHORE")],
                         ids=["short", "condition", "semaphore"])
def test_a_short_wait_or_one_for_work_is_no_finding(wait):
    assert not findings(made_up(running(1, 0, 1000) + wait))


def test_many_locks_that_each_cost_little():
    waits = [event for n in range(100)
             for event in waiting(2 + n % 2, 10 * n, 10 * n + 5, lock=LOCK + 64 * n)]
    finding, = findings(made_up(running(1, 0, 1000) + waits))
    assert (finding["kind"], finding["evidence"]["locks"]) == ("lock-contention", 100)


def taking_turns(kinds):
    """Threads 1 and 2 wait for each other, 10 ms for each of the kinds."""
    return made_up(event for n, kind in enumerate(kinds)
                   for event in running(1 + n % 2, 10 * n, 10 * n + 10) +
                   waiting(2 - n % 2, 10 * n, 10 * n + 10, kind))


@pytest.mark.parametrize("named", [1, 50, 99])
def test_waits_of_no_known_kind_count_for_the_mutex_at_their_address(named):
    finding, = findings(taking_turns(["WAIT_FUTEX"] * (100 - named) + ["WAIT_MUTEX"] * named))
    assert (finding["evidence"]["sync"], finding["evidence"]["waits"]) == (1000 * MS, 100)
    assert finding["share"] == pytest.approx(0.5) and "mutex" in finding["summary"]
    assert finding["filter"] == f"VADDR == {LOCK:#x}"


@pytest.mark.parametrize("later", ["WAIT_BARRIER", "WAIT_SEMAPHORE", "WAIT_CONDITION"])
def test_what_had_the_address_of_a_mutex_later_is_left_out(later):
    finding, = findings(taking_turns(["WAIT_MUTEX"] * 60 + [later] * 40))
    assert (finding["evidence"]["sync"], finding["evidence"]["waits"]) == (600 * MS, 60)


def test_a_deadlock_is_named():
    events = running(1, 0, 200) + waiting(1, 200, 1000) + waiting(2, 200, 1000, lock=2 * LOCK)
    found = findings(made_up(events))
    assert len(found) == 2 and all("deadlock" in finding["summary"] for finding in found)


def server(starts, culprit, kinds=("WAIT_MUTEX",) * 4):
    """Four threads stop for 200 ms at each start, while thread 9 does what `culprit` says."""
    events = running(1, 0, 300) + running(1, 2900, 3000)
    for start in starts:
        events += culprit(start, start + 200)
        for thread, kind in enumerate(kinds, 1):
            events += waiting(thread, start + thread, start + 200 + thread, kind)
    return made_up(events)


def asleep(start, end):
    return interval("KIND_BLOCKED", 9, start, end)


@pytest.mark.parametrize("cause, culprit", [
    ("slept", asleep), ("ran", lambda start, end: running(9, start, end)),
    (None, lambda start, end: [])])
def test_a_stall_has_its_times_and_its_cause(cause, culprit):
    finding, = findings(server([450, 1050, 1650, 2250], culprit))
    evidence = finding["evidence"]
    assert (finding["kind"], finding["address"]) == ("stall", hex(LOCK))
    assert [(stall["start"] // MS, stall["length"] // MS, stall["threads"])
            for stall in evidence["stalls"]] == [(451 + 600 * n, 200, 4) for n in range(4)]
    assert (evidence["regular"], evidence["period"]) == (True, 600 * MS)
    assert (evidence["cause"], evidence.get("cause_thread")) == (cause, cause and 9)
    assert evidence["waited"] == 16 * 200 * MS


@pytest.mark.parametrize("unnamed", [0, 3])
@pytest.mark.parametrize("kind, culprit", [
    ("mutex", asleep), ("condition", lambda start, end: running(9, start, end))])
def test_a_stall_counts_its_waits_of_no_known_kind(kind, culprit, unnamed):
    kinds = ["WAIT_FUTEX" if n == unnamed else f"WAIT_{kind.upper()}" for n in range(4)]
    finding, = findings(server([450, 1050], culprit, kinds))
    assert (finding["kind"], finding["evidence"]["waited"]) == ("stall", 8 * 200 * MS)
    assert kind in finding["summary"]


def test_a_pool_that_idles_on_both_words_of_a_condition_is_no_stall():
    events = running(9, 0, 2000)
    for turn in range(8):
        for thread in range(1, 5):
            events += waiting(thread, 200 * turn + 2, 200 * turn + 199, "WAIT_CONDITION",
                              LOCK + 4 * (turn % 2))
    assert not findings(made_up(events))


def test_uneven_stalls_are_not_called_regular():
    finding = first(server([450, 750, 2250], asleep))
    assert not finding["evidence"]["regular"] and "300 ms to 1.50 s" in finding["summary"]


def test_a_preempted_holder_is_the_machines_doing():
    file = server([450, 1050], lambda start, end: interval("KIND_PREEMPTED", 9, start, end))
    assert "stall" not in kinds(file)


def test_spinning_is_told_from_the_locked_instruction():
    finding, = findings(made_up(running(1, 0, 300, vaddr=LOCK, cpu=0, op="atomic") +
                                running(2, 0, 600, vaddr=LOCK, cpu=1, op="load", is_spin=1) +
                                running(1, 300, 400, cpu=0)))
    evidence = finding["evidence"]
    assert (finding["kind"], finding["share"]) == ("spin", pytest.approx(0.9))
    assert (evidence["spin_loop"], evidence["locked_instruction"]) == (600 * MS, 300 * MS)


def recorded(case, *options, cpus=1):
    return record_enough(program("waiting_cases.c"), case, options=options, cpus=cpus)


def test_a_thread_that_stops_the_world():
    finding = first(recorded("stop-the-world", "--sync"))
    assert (finding["kind"], finding["object"]) == ("stall", "world"), finding
    assert finding["evidence"]["cause"] == "ran"
    assert "collect_garbage" in [frame["function"] for frame in finding["evidence"]["cause_stack"]]


@pytest.mark.parametrize("options", [(), ("--sync",)], ids=str)
def test_an_idle_pool_is_no_finding(options):
    record(program("waiting_cases.c"), "idle-pool", 0.6, options=options)
    assert not findings("run.mobj")


def test_a_wait_whose_stack_is_all_in_libc_counts_for_its_lock():
    finding = first(recorded("wait-in-libc", "--sync"))
    assert (finding["object"], finding["evidence"]["threads"]) == ("world", 5), finding


def test_uneven_work_between_barriers():
    finding = first(recorded("barrier", "--sync"))
    assert finding["kind"] == "imbalance" and finding["object"].startswith("worker0"), finding


@needs_two_cpus
def test_a_pthread_spin_lock():
    finding = first(recorded("spin-lock", "--sync", cpus=2))
    assert (finding["kind"], finding["object"]) == ("spin", "spin_lock"), finding


def record_as_user(*command, options=()):
    need("wait-polling")
    return as_ordinary_user(open_build() / "mobj", "record", "-o", "run.mobj", "--force", *options,
                            *command)


def test_an_ordinary_user_gets_the_cost_of_the_global_lock():
    output = record_as_user(open_build() / "samples/global_lock", "--seconds", 0.3,
                            options=["--sync"]).stdout
    finding = first("run.mobj")
    assert (finding["kind"], finding["object"]) == ("lock-contention", "global_mutex"), finding
    measured = float(re.search(r"lock_global waited (\S+) s", output)[1]) * 1e9
    assert finding["evidence"]["sync"] == pytest.approx(measured, rel=0.05)
    assert finding["evidence"]["code"][0]["function"] == "lock_global"


@needs_two_cpus
def test_root_gets_the_lock_in_rand_with_its_caller():
    need("wait-stacks")
    finding = first(contended("hidden_lock"))
    assert "rand" in finding["advice"] and "roll_dice" in finding["summary"], finding


def contended_as_user(name):
    return record_enough(open_build() / "samples" / name, "--seconds", recorder=record_as_user)


@needs_two_cpus
def test_an_ordinary_user_gets_the_lock_in_rand():
    finding = first(contended_as_user("hidden_lock"))
    assert finding["kind"] == "lock-contention", finding
    place = report("run.mobj", "Region", "--metrics", "events", "--set", finding["filter"])
    assert "libc" in place["rows"][0]["labels"][0]


def check_the_two_costs_of_spinning(file):
    rows = report(file, "Access,DataObject", "--metrics", "cpu")["rows"]
    costs = {tuple(row["labels"]): row["cpu"] for row in rows}
    evidence = first(file)["evidence"]
    assert evidence["spin_loop"] == costs["spin", "counter_lock"] > 0
    assert evidence["locked_instruction"] == costs["atomic", "counter_lock"] > 0


@needs_two_cpus
def test_the_two_costs_of_a_spin_lock_are_apart():
    check_the_two_costs_of_spinning(contended("spin_counter"))


@needs_two_cpus
def test_an_ordinary_user_gets_the_two_costs_too():
    check_the_two_costs_of_spinning(contended_as_user("spin_counter"))


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_each_stall_is_in_the_timeline_and_its_filter_shows_the_holder(user):
    arguments = "--threads", 20, "--seconds", 1.4, "--after", 0.2, "--stall", 0.4, "--every", 0.7
    if user == "root":
        need("wait-stacks")
    (record if user == "root" else record_as_user)(open_build() / "samples/stall", *arguments)
    finding = first("run.mobj")
    evidence = finding["evidence"]
    assert (finding["kind"], finding["object"], evidence["count"]) == ("stall", "table_lock", 2)
    assert (evidence["cause"], evidence["cause_name"]) == ("slept", "snapshots"), finding

    timeline = mobj_json("report", "run.mobj", "--timeline", "--limit", 0)
    for stall in evidence["stalls"]:
        middle = (stall["start"] + stall["length"] // 2 - timeline["from"]) // timeline["bin_width"]
        assert sum(row["strip"][middle] == "L" for row in timeline["rows"]) >= 10
    asleep_in = report("run.mobj", "Function", "--metrics", "i.blocked", "--limit", 0, "--set",
                       finding["filter"], "--and", "!IS_WAIT")["rows"]
    assert "write_to_disk" in [row["labels"][0] for row in asleep_in if row["i.blocked"]]
