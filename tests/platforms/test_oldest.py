"""mobj builds against glibc 2.28 and SQLite 3.34; any build's agent loads on that glibc."""
import re

import pytest
from agent_support import EVERYTHING, table
from harness import BUILD, program, record, run, tool
from platform_support import OLD_SYSTEM, built, check_released_answers, on_old_glibc


def test_the_build_takes_nothing_from_this_machines_glibc_or_kernel():
    symbols = run(tool("readelf"), "-W", "--dyn-syms", built("oldest") / "mobj").stdout
    assert 14 <= max(map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols))) <= 28
    own = set(run(tool("dpkg-query"), "-L", "libc6-dev", "linux-libc-dev").stdout.split())
    used = set(run("ninja", "-C", built("oldest"), "-t", "deps").stdout.split())
    assert "/usr/include/stdio.h" in own and "/usr/include/zstd.h" in used and not own & used


def test_it_writes_and_answers_with_the_oldest_sqlite(monkeypatch):
    mobj = built("oldest") / "mobj"
    run(mobj, "record", "-o", "run.mobj", "--archive", "--keep-last", 0.1, "--",
        built("oldest") / "samples/global_lock", "--seconds", 0.4)
    assert "3.34." in run(mobj, "sql", "run.mobj", "SELECT sqlite_version() FROM events").stdout
    assert "syntax error" in run(mobj, "sql", "run.mobj", "SELECT FROM", status=2).stderr
    check_released_answers(monkeypatch, mobj)


def for_old_glibc(source, *flags):
    built("oldest")
    return program(source, f"--sysroot={OLD_SYSTEM}", f"-B{OLD_SYSTEM}/usr/lib64",
                   f"-L{OLD_SYSTEM}/lib64", "-Wl,-z,now", *flags)


@pytest.mark.parametrize("mode", ["guard", "small_stack", "reset_handlers", "own_limit"])
def test_the_agent_serves_a_program_on_the_oldest_glibc(mode):
    command = *on_old_glibc(), for_old_glibc("agent_corners.c"), mode
    done = record(*command, options=EVERYTHING)
    assert done.stdout == run(*command).stdout
    assert "work" in table("Function", "cpu")
    assert any(str(site).startswith("work") for site in table("AllocSite", "mem"))
    assert mode == "reset_handlers" or table("Thread", "sync")


def test_it_finds_an_allocators_callers_without_dl_find_object():
    record(*on_old_glibc(), for_old_glibc("agent_heap.c"), "family", options=["--heap"])
    assert any(str(site).startswith("make_wrapped") for site in table("AllocSite", "mem"))


def test_it_does_not_offer_functions_that_this_glibc_lacks(folder):
    (folder / "probe.c").write_text("""#include <dlfcn.h>
        #include <stdio.h>
        int main(int count, char **names) { while (*++names) printf("%d", !!dlsym(0, *names)); }""")
    done = record(*on_old_glibc(), for_old_glibc(str(folder / "probe.c"), "-ldl"), "sem_wait",
                  "sem_clockwait", "pthread_cond_clockwait", options=["--sync"])
    assert done.stdout == "100"


@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_every_preloaded_library_loads(libc):
    command = ((*on_old_glibc(), for_old_glibc("agent_corners.c")) if libc == "glibc"
               else [program("agent_corners.c", "-Wl,-z,now", compiler="musl-gcc")])
    libraries = list(BUILD.glob("engine/agent/*.so"))
    assert len(libraries) > 1
    for library in libraries:
        done = run(*command, "guard", env={"LD_PRELOAD": str(library), "MOBJ_ARENAS": "2"})
        assert (done.stdout, done.stderr) == ("ok\n", ""), library
