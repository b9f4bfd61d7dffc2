"""What the clock source sees, of which processes, and when."""
import os
import resource
import signal
import sys

import pytest

from harness import (MOBJ, SANITIZED, as_ordinary_user, mobj, needs_root, needs_x86, open_build,
                     program, record, report, run, sample, tool)
from record_support import (CLOCK, FILE, cases, counted, has_recorded, info, need, recording, rows,
                            running, total, wait_until)


@pytest.fixture(autouse=True)
def clock_source():
    need("clock")


def record_case(*arguments, options=(), **run_options):
    done = record(cases(), *arguments, options=(*CLOCK, *options), status=None, **run_options)
    if done.returncode == 77:
        pytest.skip(f"the program could not set up its case {arguments[0]}")
    assert done.returncode == 0, done.stderr
    return done


def test_addresses_are_those_that_the_program_reports():
    need("physical-addresses")
    done = record(sample("false_sharing"), "--seconds", "0.5", "--addresses", "1", options=CLOCK)
    reported = {(int(line.split()[1], 0), int(line.split()[2], 0), line.split()[0])
                for line in done.stdout.splitlines() if line.startswith("worker")}
    found = report(FILE, "Vaddr,Paddr,Thread", "--filter", 'DOBJ IN DNAME("array") && KNOWN(PADDR)')
    seen = {(int(row["keys"][0], 0), int(row["keys"][1], 0), row["labels"][2])
            for row in found["rows"]}
    assert len(reported) == 6 and len(seen) >= 2 and seen <= reported


SQL = ("create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
       "where i < 300000) select i, i * 7919 % 10007 as k from n; select count(distinct k) from t")
PYTHON = "d = {}\nfor i in range(1500000): d[i % 1000] = str(i)"


@pytest.mark.parametrize("command", [("sqlite3", ":memory:", SQL), (sys.executable, "-c", PYTHON)],
                         ids=["sqlite3", "python3"])
def test_most_samples_of_real_programs_have_an_address(command):
    record(tool(command[0]), *command[1:], options=CLOCK)
    in_user_mode = total("samples", "!IS_KERNEL")
    assert in_user_mode >= 20 and total("samples", "KNOWN(VADDR)") >= in_user_mode * 0.4
    assert total("samples", "REASON == REASON_UNMAPPED") <= in_user_mode * 0.02


def test_a_pipeline_with_a_parallel_sort():
    pipeline = "seq 400000 | sort --parallel=2 -S 64M -r | cksum"
    assert record("sh", "-c", pipeline, options=CLOCK).stdout == run("sh", "-c", pipeline).stdout
    assert next(iter(rows("Process", "samples", "KNOWN(VADDR)"))) == "sort"
    assert info()["processes"] == 4


@pytest.mark.parametrize("rate", [200, 4000])
def test_samples_add_up_to_the_cpu_time_at_any_rate(rate):
    record_case("count", "0.2", options=("--rate", rate))
    assert total("cpu") == pytest.approx(0.2e9, rel=0.3)
    assert total("samples") == total("cpu") * rate // 10**9


def test_kernel_samples_have_stacks_but_no_address():
    need("kernel")
    record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50", options=CLOCK)
    in_kernel = total("samples", "IS_KERNEL")
    assert in_kernel >= 5 and total("samples", "IS_KERNEL && KNOWN(VADDR)") == 0
    through = 'FNAME(".*sys_read") SOME IN STACK && FNAME(".*libc_start_main.*") SOME IN STACK'
    assert total("samples", through) >= in_kernel / 2


def test_short_lived_children_are_followed_unless_told_not_to():
    record_case("children")
    assert info()["processes"] == 21
    assert len(report(FILE, "Process", "--filter", 'DOBJ IN DNAME("second_count")')["rows"]) >= 15
    record_case("children", options=["--no-follow"])
    assert info()["processes"] == 1 and counted()[0] > 0 and counted()[1] == 0


def test_a_library_that_comes_and_goes():
    library = program("record_cases.c", "-shared", "-fPIC", "-Wl,-Bsymbolic")
    record_case("library", library)
    assert counted()[1] >= 20


def test_the_vdso():
    with open("/proc/self/maps") as maps:
        if "[vdso]" not in maps.read():
            pytest.skip("this kernel has no vdso")
    record_case("vdso")
    assert any("vdso" in name for name in rows("LoadObject", "samples"))
    assert total("samples", 'FNAME("main") SOME IN STACK') >= total("samples") * 0.8
    assert total("samples", "REASON IN (REASON_NO_CODE, REASON_UNMAPPED)") <= total("samples") * 0.1


@needs_x86
def test_generated_code_gets_the_right_address_or_none():
    start = int(record_case("generated").stdout, 0)
    inside = f"PC >= {start} && PC < {start + 4096}"
    assert total("samples", inside) >= 40
    assert set(rows("DataObject", "samples", f"{inside} && KNOWN(VADDR)")) <= {"first_count"}


def test_huge_pages():
    need("physical-addresses")
    address, size = (int(word, 0) for word in record_case("huge").stdout.split())
    huge = f"VADDR == {address} && EA_PAGESIZE == {size} && PADDR % {size} == VADDR % {size}"
    assert total("samples", f"{huge} && KNOWN(EA_LGRP)") >= 20
    small = f'DOBJ IN DNAME("first_count") && EA_PAGESIZE == {resource.getpagesize()}'
    assert total("samples", small) >= 20


def test_an_ordinary_user_is_told_why_there_are_no_physical_addresses():
    as_ordinary_user(open_build() / "mobj", "record", "-o", FILE, cases(), "count", "0.05")
    assert counted()[0] > 0 and info()["with_paddr"] == 0 and "sudo" in info()["why_no_paddr"]


def test_a_thousand_threads():
    run(tool("time"), "-o", "peak", "-f", "%M", MOBJ, "record", "-o", FILE, cases(), "crowd")
    assert info()["threads"] == 1001 and counted()[0] >= 300
    with open("peak") as kilobytes:
        assert SANITIZED or int(kilobytes.read()) < 100 * 1024


def test_attaching_to_a_running_process_and_its_threads():
    with running(cases(), "obey") as target:
        target.order("1")
        with recording(*CLOCK, "--pid", target.pid) as recorder:
            recorder.hear("Ctrl-C")
            target.order("2")
            target.finish()
            recorder.finish()
    assert info()["complete"] and counted()[0] == 0 and counted()[1] >= 30


def test_attaching_takes_in_the_children_that_run_already_and_leaves_them_running():
    with running("sh", "-c", f"{cases()} obey; true") as target:
        target.order("x")
        with recording(*CLOCK, "--pid", target.pid) as recorder:
            recorder.hear("Ctrl-C")
            target.order("2")
            recorder.send_signal(signal.SIGINT)
            recorder.finish()
        target.order("1")
        target.finish()
    assert counted()[0] == 0 and counted()[1] >= 30


@needs_root
def test_attaching_to_another_users_process_is_refused():
    with running(cases(), "obey") as target:
        done = as_ordinary_user(open_build() / "mobj", "record", "--pid", target.pid, status=1)
    assert "sudo" in done.stderr and not os.listdir()


def test_all_processes_include_one_that_mobj_did_not_start():
    need("all")
    with running(cases(), "obey") as target:
        target.order("1")
        with recording(*CLOCK, "--all", "--no-states", "--rate", "250", "cat") as recorder:
            recorder.order("x")
            target.order("2")
            recorder.finish()
    assert next(iter(rows("DataObject", "samples", f"PID == {target.pid}"))) == "second_count"


def test_the_toggle_signal_resumes_and_pauses():
    with recording(*CLOCK, "--paused", "--toggle-signal", "usr1", cases(), "obey") as recorder:
        recorder.hear("kill")
        recorder.order("1")
        recorder.send_signal(signal.SIGUSR1)
        recorder.hear("mobj: recording")
        recorder.order("2")
        recorder.send_signal(signal.SIGUSR1)
        recorder.hear("mobj: paused")
        recorder.order("1")
        recorder.finish()
    assert counted()[0] == 0 and counted()[1] >= 30


def test_delay_and_duration_leave_the_program_running():
    window = "--delay", "0.2", "--duration", "0.3"
    with recording(*CLOCK, *window, cases(), "count", "100") as recorder:
        recorder.hear("the command goes on")
        assert info()["complete"] and info()["duration"] >= 0.5e9 and recorder.poll() is None
        recorder.terminate()
        recorder.finish(128 + signal.SIGTERM)
    assert total("events", "TSTAMP < 200ms") == 0 and total("events") > 0


def test_keep_last_drops_the_past():
    with recording(*CLOCK, "--keep-last", "0.3", cases(), "obey") as recorder:
        recorder.order("1")
        wait_until(lambda: has_recorded("blocked") and info()["kept_from"]
                   and not has_recorded("samples", 5), "the early samples are dropped")
        recorder.order("2")
        recorder.finish()
    assert counted()[0] == 0 and counted()[1] > 0


def test_lost_records_are_counted():
    with recording(*CLOCK, "--rate", "10000", cases(), "obey") as recorder:
        recorder.order("x")
        recorder.send_signal(signal.SIGSTOP)
        recorder.order("1")
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: has_recorded("samples"), "the rings have room again")
        recorder.order("2")
        said = recorder.finish()
    assert "lower --rate" in said and "threads that live less" not in said
    assert info()["lost"] + info()["samples"] >= 1000 and info()["lost"] >= 100
    assert "Lost records" in mobj("info", FILE).stdout
