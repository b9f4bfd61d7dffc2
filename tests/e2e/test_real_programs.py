"""Short runs of programs that we did not write, and of ones that use other people's libraries."""
import json
import lzma
import os
import pwd
import socket
import sys

import pytest

from harness import (MOBJ, ROOT, as_ordinary_user, mobj, mobj_json, open_build, program, record,
                     report, run, tool)
from record_support import (FILE, info, need, rows, running, total, wait_until,
                            without_perf_events)

AGENT = ("--sync", "--heap")


def line_of(source, comment):
    lines = (ROOT / "tests/programs" / source).read_text().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if line.endswith(comment))
    return f"{source}:{number}"


def long_waits(by, metric="sync"):
    return {label for label, time in rows(by, metric).items() if time > 0.1e9}


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("options", [(), ("--sync",)], ids=["futex", "agent"])
def test_a_cxx_wait_has_the_locks_field_and_the_programs_line(optimisation, options):
    if not options:
        need("wait-stacks")
    for linger in 0.3, 2, 8:  # a slow recorder may not reach the wait while the program lives
        record(program("library_locks.cc", optimisation), linger, options=options)
        if "Pool.lock" in long_waits("Lock"):
            break
    assert long_waits("Lock,Function") == {("Cache.guard", "Cache::put"), ("Pool.lock", "take_job"),
                                           ("Cache.index_guard", "Cache::count")}
    assert long_waits("SourceLine") > {line_of("library_locks.cc", "the mutex"),
                                       line_of("library_locks.cc", "the read lock")}


def test_cxx_heap_objects_are_labelled_by_the_programs_own_types():
    record(program("library_locks.cc", "-O2"), options=AGENT)
    assert next(iter(rows("Vaddr", "samples", "IS_ATOMIC"))).startswith("Tally.hits (from main")
    assert any(lock.startswith("Cache.guard (from main") for lock in long_waits("Lock"))
    assert total("sync", r'FNAME("main::\{lambda\}::operator.*") SOME IN STACK') > 0


def test_a_long_name_is_abridged_in_text_and_taken_back():
    record(program("library_locks.cc", "-O0"), options=("--sync",))
    by_function = ("--by", "Function", "--metrics", "i.sync", "--limit", "0")
    shown = [line[line.index("std::"):] for line in mobj("report", FILE, *by_function).stdout
             .splitlines() if "std::thread::_State_impl<" in line]
    whole = [row["labels"][0] for row in mobj_json("report", FILE, *by_function)["rows"]
             if row["labels"][0].startswith("std::thread::_State_impl<")]
    assert len(shown) == len(whole) and not any("..." in name for name in whole)
    assert set(shown) == {"std::thread::_State_impl<std::thread::_Invoker<...> >::_M_run"}
    by_short, by_whole = (mobj_json("report", FILE, "--callers", name, "--metrics", "sync")
                          for name in (shown[0], whole[0]))
    assert by_short == by_whole and whole[0] in json.dumps(by_short)


def test_a_rust_mutex_is_a_lock_and_a_channel_is_idleness():
    need("wait-stacks")
    home = {**os.environ, "HOME": pwd.getpwuid(os.getuid()).pw_dir}  # where rustup keeps it
    source = ROOT / "tests/programs/library_locks.rs"
    if run(tool("rustc"), "--version", env=home, status=None).returncode:
        pytest.skip("rustc has no toolchain")
    run("rustc", "-O", "-g", source, env=home)
    record("./library_locks")
    assert long_waits("WaitKind,SourceLine") == {("mutex", line_of(source.name, "the mutex"))}
    assert long_waits("SourceLine", "idle") == {line_of(source.name, "the channel")}


def test_a_python_lock_lies_in_the_heap():
    need("wait-stacks")
    record(sys.executable, "-c", "import _thread as t; l = t.allocate_lock(); l.acquire(); "
           "l.acquire(timeout=0.4)")
    assert long_waits("Region") == {"heap"} and "[anonymous]" not in long_waits("Lock")


def test_xz_as_an_ordinary_user_without_perf_events():
    tool("xz")
    text = "".join(f"{number * 7919 % 100003}\n" for number in range(150000))
    with open("numbers", "w") as file:
        file.write(text)
    done = as_ordinary_user(without_perf_events(), open_build() / "mobj", "record", "-o", FILE,
                            "sh", "-c", "xz -T2 -2 --block-size=500K <numbers >numbers.xz")
    assert "using the signal source" in done.stderr
    assert lzma.open("numbers.xz", "rt").read() == text
    assert next(iter(rows("LoadObject", "mem", "KNOWN(VADDR)"))).startswith("liblzma")


def test_memcached_serves_under_the_agent(folder):
    path = str(folder / "socket")
    with running(MOBJ, "record", "-o", FILE, *AGENT, tool("memcached"), "-s", path, "-t", "2",
                 *(("-u", "nobody") if os.geteuid() == 0 else ())) as recorder:
        client = socket.socket(socket.AF_UNIX)
        wait_until(lambda: client.connect_ex(path) == 0, "memcached listens")
        with client, client.makefile("rb") as replies:
            for key in range(2000):
                client.sendall(b"set k%d 0 0 1 noreply\r\nx\r\nget k%d\r\n" % (key, key))
                assert [replies.readline() for _ in range(3)][1:] == [b"x\r\n", b"END\r\n"]
        recorder.terminate()
        recorder.finish()
    assert info()["complete"] and total("idle", "WAIT_KIND == WAIT_CONDITION") > 0


def test_the_agents_own_memory_is_not_the_programs():
    record(program("agent_loops.c"), "malloc", "3000000", options=("--heap",))
    assert total("samples") > 0
    regions = report(FILE, "Vaddr", "--metrics", "samples", "--limit", "0")["rows"]
    assert "SYSV" not in json.dumps(regions) and "libmobj-agent" not in json.dumps(regions)
