"""The signal source, and the manners of the agent in general."""
import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest
from agent_support import EVERYTHING, SIGNAL, other_allocator, preloading, table
from harness import (BUILD, MOBJ, NOBODY, as_ordinary_user, mobj_json, needs_root, needs_two_cpus,
                     open_build, program, record, report, run, tool)


def without_perf_events(*arguments):
    launcher = program("agent_without_perf.c")
    if run(launcher, "true", status=None).returncode == 77:
        pytest.skip("seccomp filters are not available")
    return as_ordinary_user(launcher, open_build() / "mobj", "record", "-o", "run.mobj", *arguments)


def facts():
    return mobj_json("info", "run.mobj")["experiments"][0]


@needs_two_cpus
def test_the_drill_works_for_an_ordinary_user_without_perf_events():
    done = without_perf_events(open_build() / "samples/false_sharing", "--seconds", "0.6")
    assert "signal source" in done.stderr and "seccomp" in done.stderr
    lines = report("run.mobj", "VA_Line")
    line = lines["rows"][0]
    assert line["mem"] >= 0.8 * lines["total"]["mem"]
    rows = report("run.mobj", "Vaddr,Thread", "--set", f"VA_Line == {line['keys'][0]}")["rows"]
    assert len(rows) == 6
    assert len({row["keys"][0] for row in rows}) == len({row["keys"][1] for row in rows}) == 6


def test_xz_is_sampled_although_its_workers_mask_signals(folder):
    seeded = random.Random(1)
    words = [seeded.randbytes(4).hex() for _ in range(20000)]
    text = " ".join(seeded.choices(words, k=150000))
    (folder / "input").write_text(text)
    without_perf_events(tool("xz"), "-T2", "--block-size=512KiB", "-qQ", "input")
    assert run("xz", "-dc", "input.xz").stdout == text
    by_module = table("LoadObject", "cpu")
    total = sum(by_module.values())
    assert sum(time for name, time in by_module.items() if "liblzma" in name) > 0.6 * total
    assert facts()["missed_cpu"] < 0.3 * total
    assert len(report("run.mobj", "Thread", "--filter", "KIND == KIND_CLOCK")["rows"]) >= 2


def test_threads_children_execs_and_unloaded_libraries_are_followed():
    done = record(program("agent_threads.c"), options=SIGNAL)
    assert re.search(r"got \d+ samples a CPU second", done.stderr)
    inclusive = table("Function", "i.cpu")
    for name in "in_masked_thread", "in_c11_thread", "in_child", "after_exec", "tgamma":
        assert 40e6 < inclusive.get(name, inclusive.get(f"__{name}", 0)) < 160e6, inclusive
    assert inclusive["main"] > 150e6 and inclusive["run_masked"] > 40e6
    assert not any("run_posix_thread" in str(name) for name in inclusive)
    assert table("Thread", "cpu")["masked"] > 40e6
    addresses = report("run.mobj", "Vaddr", "--filter", 'FNAME("in_masked_thread") IN STACK')
    assert addresses["rows"][0]["keys"][0] == done.stdout.strip()  # a thread-local


def test_no_follow_leaves_the_child_out():
    record(program("agent_threads.c"), options=(*SIGNAL, "--no-follow"))
    functions = table("Function", "i.cpu")
    assert "after_exec" in functions and "in_child" not in functions


def test_a_paused_recording_has_no_samples():
    record(program("agent_heap.c"), "fork", options=(*SIGNAL, "--paused"))
    assert mobj_json("info", "run.mobj")["samples"] == 0


@pytest.mark.parametrize("variant", ["plain", "other allocator", "address sanitizer"])
def test_the_program_behaves_as_without_the_agent(variant):
    command = [program("agent_manners.c")]
    if variant == "other allocator":
        command = [*preloading(other_allocator()), *command]
    elif variant == "address sanitizer":
        command = [program("agent_heap.c", "-fsanitize=address"), "fork"]
    options = dict(env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    native = run(*command, status=None, **options)
    if variant == "address sanitizer" and native.returncode:
        pytest.skip("AddressSanitizer does not run here")
    assert record(*command, options=EVERYTHING, **options).stdout == native.stdout
    assert native.stdout.endswith("done\n") or variant == "address sanitizer"
    assert mobj_json("info", "run.mobj")["samples"] > 0


def test_a_static_program_gets_a_clear_message(folder):
    static = program("agent_without_perf.c", "-static")
    (folder / "script").write_text(f"#! {static} true\n")
    (folder / "script").chmod(0o755)
    for command in static, "./script":
        assert f"{static} is statically linked" in record(command, options=SIGNAL, status=1).stderr
    assert not (folder / "run.mobj").exists()
    assert "is statically linked" in record(static, options=["--heap"], status=None).stderr


@needs_root
def test_a_setuid_program_gets_a_clear_message(folder):
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("the folder is mounted nosuid")
    shutil.copy("/bin/true", "true")
    os.chown("true", NOBODY, NOBODY)
    os.chmod("true", 0o4755)
    assert "./true is setuid" in record("./true", options=SIGNAL, status=1).stderr


@needs_root
def test_under_sudo_the_agent_works_as_the_calling_user():
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}
    done = run(open_build() / "mobj", "record", "-o", "run.mobj", *EVERYTHING, "sh", "-c",
               'id -u; exec "$0" fork', program("agent_heap.c"), env=sudo)
    assert done.stdout == f"{NOBODY}\n"
    assert any(str(site).startswith("make_first") for site in table("AllocSite", "mem"))


def test_mobj_works_from_a_path_with_a_space(folder):
    (folder / "my build/engine/agent").mkdir(parents=True)
    shutil.copy(MOBJ, "my build")
    shutil.copy(BUILD / "engine/agent/libmobj-agent.so", "my build/engine/agent")
    run("my build/mobj", "record", "-o", "run.mobj", *SIGNAL, program("agent_heap.c"), "fork")
    assert "use_first" in table("Function", "cpu")


def test_the_library_needs_only_libc_and_exports_only_wrappers():
    library = BUILD / "engine/agent/libmobj-agent.so"
    dynamic = run(tool("readelf"), "-d", library).stdout
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libdl.so.2", "libpthread.so.0"]
    libc = re.search(r"libc\.so\.6 => (\S+)", run("ldd", library).stdout)[1]

    def exports(path):
        symbols = run(tool("nm"), "-D", "--defined-only", path).stdout.splitlines()
        return {line.split()[-1].split("@")[0] for line in symbols if " A " not in line}

    assert {"malloc", "sem_wait"} < exports(library) < exports(libc)


def start_churning():
    command = [MOBJ, "record", "-o", "run.mobj", *EVERYTHING, program("agent_heap.c"), "churn",
               "3000000"]  # more than the log holds
    recorder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, text=True, bufsize=1)
    assert recorder.stdout.readline() == "started\n"
    return recorder


def test_the_program_outlives_a_killed_recorder():
    with start_churning() as recorder:
        recorder.kill()
        recorder.wait()
        recorder.stdin.close()
        assert recorder.stdout.read() == "churned\ndone\n"


def test_the_program_goes_on_while_the_recorder_is_stopped():
    with start_churning() as recorder:
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.write("\n")
        churned = recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        assert churned == "churned\n"
        time.sleep(0.5)  # for the recorder to start afresh
        output, errors = recorder.communicate("\n")
    assert (recorder.returncode, output) == (0, "done\n")
    assert "some blocks have no AllocSite" in errors
    sites = table("Function,AllocSite", "mem")
    assert all(site is None or site.startswith((f"make_{function[4:]} ", "<Unknown>"))
               for function, site in sites if str(function).startswith("use_")), sites
