"""The agent never changes a program: each runs as it does alone, and is still profiled."""
import os
import re
import resource

import pytest
from agent_support import EVERYTHING, SIGNAL, table
from harness import MOBJ, as_ordinary_user, mobj, open_build, program, record, run, sample


def corners(compiler="gcc"):
    return program("agent_corners.c", "-Wl,-z,now", compiler=compiler)


def compare(*command, runner=run, recorder=MOBJ, **options):
    native = runner(*command, **options)
    assert native.stdout.endswith("ok\n")
    recorded = runner(recorder, "record", "-o", "run.mobj", *EVERYTHING, "--", *command, **options)
    assert recorded.stdout == native.stdout
    return recorded


def check_profile():
    assert "work" in table("Function", "cpu")


@pytest.mark.parametrize("mode", ["guard", "small_stack", "signal_stacks", "reset_handlers",
                                  "own_limit", "mild_filter", "no_cycle_counter"])
def test_the_program_runs_as_alone_and_is_sampled(mode):
    assert "without mobj's agent" not in compare(corners(), mode).stderr
    check_profile()


def test_a_limit_on_address_space_is_left_to_the_program():
    done = compare("sh", "-c", 'ulimit -v 300000; exec "$0" big_block', corners())
    assert "got it: 1" in done.stdout and "no AllocSite" not in done.stderr
    check_profile()
    assert sum(table("Thread", "sync").values()) > 0


@pytest.mark.parametrize("who", ["this user", "an ordinary user"])
def test_mlockall_counts_only_the_programs_memory(who):
    limit = 8 << 20
    if os.geteuid() and resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < limit:
        pytest.skip("ulimit -l is below 8 MiB")
    done = compare(corners(), "locked", recorder=open_build() / "mobj",
                   runner=run if who == "this user" else as_ordinary_user,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit)))
    assert "mlockall 0, some 1, few 1" in done.stdout
    check_profile()


@pytest.mark.parametrize("mode", ["harsh_filter", "strict_filter"])
def test_the_agent_leaves_before_a_seccomp_filter_would_kill_for_it(mode):
    assert "under a seccomp filter" in compare(corners(), mode).stderr


@pytest.mark.parametrize("mode", ["guard", "signal_stacks", "reset_handlers", "cancellation"])
def test_a_musl_program_runs_as_alone_and_is_sampled(mode):
    compare(corners("musl-gcc"), mode)
    check_profile()


def test_a_musl_child_of_a_glibc_program_has_its_heap_and_waits_followed():
    compare("sh", "-c", '"$0" cancellation; true', corners("musl-gcc"))
    assert sum(table("Thread", "sync").values()) > 0
    assert any(str(site).startswith("work") for site in table("AllocSite", "mem"))


def test_threads_shorter_than_a_tick_are_sampled_evenly():
    record(corners(), "short_threads", options=SIGNAL)
    times = table("Function", "i.cpu")
    both = times["early"] + times["late"]
    assert 0.3 < times["early"] / both < 0.7 and 0.4e9 < both < 2e9, times


@pytest.mark.parametrize("prefix, reason", [
    ("env -i", "without LD_PRELOAD"), ("env -u MOBJ_AGENT", "without LD_PRELOAD or MOBJ_AGENT"),
    ("unshare -pf", "another pid namespace"), ("unshare -i", "another IPC namespace"),
    ("prlimit --as=150000000", "ulimit -v")])
def test_a_program_without_the_agent_is_named(prefix, reason):
    if run(*prefix.split(), "/bin/true", status=None).returncode:
        pytest.skip(f"{prefix} is not permitted here")
    done = record(*prefix.split(), sample("global_lock"), "--seconds", 0.4,
                  options=["--heap", "--sync"])
    facts = mobj("info", "run.mobj").stdout
    for text in done.stderr, facts:
        assert re.search(f"the command ran without.*global_lock, which .*{reason}", text, re.S)
    assert re.search("Heap +not recorded", facts) and re.search("Waits +futex", facts)


def test_a_static_child_is_named_while_the_rest_is_followed():
    done = record("sh", "-c", '"$0" guard; "$1" signal_stacks; "$0" guard', corners(),
                  program("agent_corners.c", "-static"), options=["--heap"])
    assert re.search("part of the command .*which is statically linked", done.stderr)
    assert re.search("Heap +followed", mobj("info", "run.mobj").stdout)


def test_two_thousand_waiting_threads_keep_their_stacks_and_cost_no_samples():
    record(corners(), "crowd", options=["--sync"])
    assert table("Function", "i.cpu")["work"] > 0.7 * 15 * 40e6
    idle = table("Function", "i.idle")
    assert idle["wait_for_the_end"] > max(0.7 * 2000 * 15 * 40e6, 0.9 * max(idle.values()))
