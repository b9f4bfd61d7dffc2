"""Holders, blame and the findings that rest on them. The cases are the columns of the table of what
an ordinary user gets, in docs/permissions.md."""
import re
import subprocess

import pytest

import servers
from diagnose_support import diagnosis, findings
from harness import (MOBJ, SANITIZED, as_ordinary_user, mobj, need, needs_root, needs_two_cpus,
                     open_build, program, record, run, tool)
from record_support import FILE, rows, total

WAYS = ["root", "ordinary", "ordinary --sync"]
SEEN = {"root": "woke the waiter", "ordinary": "owned the lock",
        "ordinary --sync": "released the lock"}


def record_as(way, *command):
    if way == "root":
        need("all", "kernel", "wakers")
        # Other programs' wake-ups count against the budget too.
        return record(*command, options=["--overhead", 25])
    need("clock", "wait-polling", runner=as_ordinary_user)
    return as_ordinary_user(open_build() / "mobj", "record", "-o", FILE, "--force",
                            *way.split()[1:], "--", *command)


def long_enough(way, seconds):
    """Owners are read by the thread that names events, which is slow to start under a sanitizer."""
    return seconds + (1.5 if SANITIZED and way == "ordinary" else 0)


def record_sample(way, name, *options):
    record_as(way, open_build() / "samples" / name, "--seconds", long_enough(way, 0.6), *options)


def record_case(way, case, seconds=0.6):
    return record_as(way, program("cause_cases.c"), case, long_enough(way, seconds))


def of_kind(kind):
    return [finding for finding in findings(FILE) if finding["kind"] == kind]


def the(kind):
    found = of_kind(kind)
    assert found, mobj("diagnose", FILE).stdout
    return found[0]


def functions(table):
    return [row["function"] for row in table]


@pytest.mark.parametrize("way", WAYS)
def test_a_lock_finding_leads_with_the_holder(way):
    record_sample(way, "slow_holder")
    finding = the("lock-contention")
    evidence = finding["evidence"]
    assert (finding["object"], evidence["holder_name"]) == ("journal.guard", "worker0"), finding
    assert evidence["holder_seen"] == SEEN[way] and evidence["blame"] <= evidence["sync"]
    assert {"write_to_disk", "append_entry"} <= set(functions(evidence["holder_stack"])), finding
    assert finding["summary"].index("write_to_disk") < finding["summary"].index("look_up")
    if way != "ordinary":
        assert evidence["holder"] == "append_entry"
        callers = mobj("report", FILE, "--callers", "write_to_disk", "--metrics", "blame").stdout
        source = mobj("report", FILE, "--source", "append_entry", "--metrics", "blame").stdout
        assert "append_entry" in callers and re.search(r"ms .*write_to_disk\(\);", source)


@pytest.mark.parametrize("way", ["root", "ordinary --sync"])
def test_blame_agrees_with_the_holders_own_clocks(way):
    printed = record_case(way, "two-holders", 0.8).stdout
    blamed = rows("Function", "i.blame", "WAIT_KIND == WAIT_MUTEX")
    # The waiter's clock also runs while it is kept from the CPU, on its way to the lock.
    slack = total("preempted", "THRID == 4")
    for holder, seconds in re.findall(r"(\w+) (\S+)", printed):
        held = float(seconds) * 1e9
        assert 0.9 * held - slack <= blamed[holder] <= 1.1 * held, (holder, blamed)
    assert len(printed.splitlines()) == 2 and total("blame") <= total("sync")
    assert set(list(rows("Holder", "blame", "WAIT_KIND == WAIT_MUTEX"))[:2]) == {"worker0",
                                                                                 "worker1"}


@pytest.mark.parametrize("way", WAYS)
def test_blame_follows_a_chain_of_waits(way):
    record_case(way, "chain", 0.4)
    (lock, holder, thread), blame = next(iter(
        rows("Lock,Holder,Thread", "blame", "WAIT_KIND == WAIT_MUTEX").items()))
    assert (lock, holder, thread) == ("first", "worker1", "worker2")
    assert blame > total("sync", "WAIT_KIND == WAIT_MUTEX") / 2


@pytest.mark.parametrize("way, case, ring", [
    *((way, "deadlock", {"first", "second"}) for way in WAYS),
    ("ordinary", "lock-twice", {"first"}), ("ordinary", "join-under-lock", {"first", "join"})])
def test_a_deadlock_shows_its_cycle(way, case, ring):
    record_case(way, case, 2.5 if SANITIZED else 1.2)
    finding, = findings(FILE)
    cycle = finding["evidence"]["cycle"]
    assert {link["waits_for"] for link in cycle} == ring, finding
    assert [link["holder"] for link in cycle] == [link["thread"] for link in cycle[1:] + cycle[:1]]


@pytest.mark.parametrize("way", WAYS)
def test_a_stalls_cause_is_recorded(way):
    record_as(way, open_build() / "samples/stall", "--threads", 8, "--seconds",
              long_enough(way, 0.8), "--after", 0.1, "--stall", 0.5)
    evidence = the("stall")["evidence"]
    assert (evidence["cause_recorded"], evidence["cause_name"]) == (True, "snapshots"), evidence
    assert "write_to_disk" in functions(evidence["cause_stack"])


@needs_two_cpus
@pytest.mark.parametrize("way", WAYS)
def test_a_serial_stage(way):
    record_sample(way, "serial_stage")
    finding = the("serial")
    assert finding["object"] == "parse_request", finding
    assert finding["evidence"]["wakers_recorded"] == (way != "ordinary")
    critical = rows("Function", "i.critical")
    assert critical["parse_request"] > 3 * critical["answer_request"]
    assert total("critical") <= total("cpu")


@needs_two_cpus
@pytest.mark.parametrize("case", ["between-barriers", "start-for-each-batch"])
def test_a_serial_stage_between_rounds_of_work(case):
    record_case("root", case)
    assert the("serial")["object"] == "prepare_batch" and not of_kind("imbalance")


@pytest.mark.parametrize("way", ["root", "ordinary --sync"])
def test_a_wake_up_storm(way):
    record_sample(way, "wake_storm")
    finding = the("wake-storm")
    assert finding["object"] == "tray.has_job", finding
    assert functions(finding["evidence"]["code"]) == ["submit_job"]


def test_without_wakers_a_storm_is_not_passed_over():
    record_sample("ordinary", "wake_storm")
    result = diagnosis(FILE)
    inferred = [finding["evidence"]["wakers_recorded"] for finding in result["findings"]
                if finding["kind"] == "wake-storm"] == [False]
    assert inferred or "wake-ups" in [entry["what"] for entry in result["unjudged"]], result


def test_a_storm_of_pollers():
    record_case("root", "poll-one-pipe")
    finding = the("wake-storm")
    assert functions(finding["evidence"]["code"]) == ["post_event"]
    assert "EPOLLEXCLUSIVE" in finding["advice"]


@pytest.mark.parametrize("way", WAYS)
def test_sleeps_on_a_semaphore_each_are_one_finding(way):
    record_sample(way, "hot_row")
    finding = the("blocked")
    evidence = finding["evidence"]
    assert (finding["object"], evidence["processes"]) == ("lock_row", 4), finding
    assert bool(evidence["wakers"]) == (way != "ordinary")


def test_a_file_lock():
    record_case("root", "lock-one-file", 0.4)
    finding = the("blocked")
    assert "flock" in finding["summary"] and finding["evidence"]["waits_for"] == "lock"


@pytest.mark.parametrize("name, kind", [
    ("slow_holder", "lock-contention"), ("serial_stage", "serial"), ("wake_storm", "wake-storm"),
    ("hot_row", "blocked")])
def test_the_fixes_work(name, kind):
    record_sample("root", name, "--fixed")
    assert not [finding for finding in of_kind(kind) if finding["share"] > 0.2]


@pytest.mark.parametrize("case", ["idle-server", "with-logger", "useful-broadcast"])
def test_threads_that_only_seem_to_be_held_up(case):
    record_case("root", case)
    assert not {"serial", "wake-storm", "blocked"} & {found["kind"] for found in findings(FILE)}


@needs_root
def test_wakers_in_a_pid_namespace():
    need("all", "kernel", "wakers")
    container = [tool("unshare"), "--pid", "--fork", "--mount-proc"]
    if run(*container, "true", status=None).returncode:
        pytest.skip("no PID namespace can be made")
    run(*container, MOBJ, "record", "-o", FILE, "--overhead", 25,
        open_build() / "samples/slow_holder", "--seconds", 0.4)
    assert the("lock-contention")["evidence"]["holder_seen"] == SEEN["root"]


@needs_root
def test_postgresql_with_one_hot_row():
    need("all", "kernel", "wakers")
    if not servers.postgres_tool("initdb"):
        pytest.skip("PostgreSQL is not installed")
    with servers.postgres(scale=1) as server:
        load = servers.pgbench(server, "--no-vacuum", "--client=12", "--time=60")
        with subprocess.Popen(load, stdout=subprocess.DEVNULL) as clients:
            try:
                mobj("record", "-o", FILE, "--pid", server.pid, "--duration", "2s")
            finally:
                clients.terminate()
    finding, *others = of_kind("blocked")
    assert finding["object"] in ("XactLockTableWait", "LockTuple", "heap_acquire_tuplock"), finding
    assert "ProcSleep" in finding["summary"] and finding["evidence"]["processes"] >= 8
    assert "SetLatch" in functions(finding["evidence"]["wakers"]), finding
    assert not any("secure_read" in other["summary"] for other in others)
    assert "<Truncated-stack>" not in rows("Function", "i.blocked", finding["filter"])
