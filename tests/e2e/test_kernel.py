"""Time in the kernel, loops that poll and libraries' locks: as root, and as docs/permissions.md
says that an ordinary user has them."""
import json
import platform

import pytest

from diagnose_support import diagnosis, record_enough
from harness import (ROOT, as_ordinary_user, need, needs_two_cpus, open_build, program, record, run,
                     why_not_offered)
from record_support import FILE, rows, total

WAYS = ["root", "ordinary", "signal"]


def recorder_for(way):
    if way == "root":
        need("kernel")
        return record
    if way == "ordinary":
        need("clock", runner=as_ordinary_user)
        if not why_not_offered("kernel-mode", as_ordinary_user):
            pytest.skip("an ordinary user may sample the kernel here")
    source = "clock" if way == "ordinary" else "signal"
    return lambda *command, options=(): as_ordinary_user(
        open_build() / "mobj", "record", "-f", "-o", FILE, "--source", source, *options, *command)


def diagnose_sample(name, *arguments, way="root", options=()):
    return diagnosis(record_enough(open_build() / "samples" / name, *arguments, "--seconds",
                                   options=options, recorder=recorder_for(way)))


def cases():
    return program("kernel_cases.c")


def diagnose_case(name, threads=2, way="root"):
    file = record_enough(cases(), name, threads, cpus=threads, recorder=recorder_for(way))
    return diagnosis(file)


def kinds_in(result):
    return {finding["kind"] for finding in result["findings"]}


def the(kind, result):
    assert kind in kinds_in(result), result
    return next(finding for finding in result["findings"] if finding["kind"] == kind)


def line_in(sample, code):
    lines = (ROOT / "samples" / sample).read_text().splitlines()
    return f"{sample}:{next(number for number, line in enumerate(lines, 1) if code in line)}"


def unjudged(result):
    return {entry["what"] for entry in result["unjudged"]}


@needs_two_cpus
@pytest.mark.parametrize("way", WAYS[:2])
def test_page_churn_names_the_allocation(way):
    result = diagnose_sample("page_churn", way=way, options=["--heap"])
    finding = the("page-churn", result)
    site = f"evaluate ({line_in('page_churn.c', '*scratch = malloc')})"
    assert finding["object"] == site == next(iter(rows("AllocSite", "faults")))
    assert finding["evidence"]["repeats"] and finding["evidence"]["estimated"] == (way != "root")
    assert finding["evidence"]["code"][0]["function"] == "evaluate"
    assert not kinds_in(result) & {"spin", "imbalance", "system-call"}


@needs_two_cpus
def test_one_descriptor_is_a_kernel_lock_and_no_spin_of_the_users():
    for _ in range(3):  # on a busy machine the threads seldom meet
        result = diagnose_sample("shared_descriptor")
        if "kernel-lock" in kinds_in(result):
            break
    finding = the("kernel-lock", result)
    assert finding["object"] == "one descriptor's position" and "spin" not in kinds_in(result)
    place = finding["evidence"]["code"][0]
    assert (place["syscall"], place["function"]) == ("read", "fetch")
    if not why_not_offered("kernel-locks") and not why_not_offered("all"):
        assert int(finding["address"], 0) >> 63


@needs_two_cpus
@pytest.mark.parametrize("way", WAYS)
def test_tiny_reads_are_charged_to_their_line(way):
    result = diagnose_sample("shared_descriptor", "--private", 1, way=way)
    place = the("system-call", result)["evidence"]["code"][0]
    assert (place["syscall"], place["source"]) == ("read", line_in("shared_descriptor.c", "read(f"))
    assert (result["hot"][0]["syscall"], result["hot"][0]["source"]) == ("read", place["source"])
    assert "kernel-lock" not in kinds_in(result)
    assert ("kernel locks" in unjudged(result)) == (way != "root")


@needs_two_cpus
@pytest.mark.parametrize("name", ["page_churn", "shared_descriptor", "polling"])
def test_the_fixed_samples_are_cured(name):
    recorder_for("root")(open_build() / "samples" / name, "--fixed", "--seconds", 0.3)
    assert not kinds_in(diagnosis(FILE)) & {"page-churn", "kernel-lock", "spin"}


@needs_two_cpus
@pytest.mark.parametrize("way, yields", [("ordinary", 0), *((way, 1) for way in WAYS)])
def test_an_idle_thread_that_polls_is_found_with_its_flag(way, yields):
    result = diagnose_sample("polling", "--yield", yields, way=way)
    finding = the("spin", result)
    assert (finding["object"], finding["evidence"]["awaits"]) == ("pool.stop", "work")
    assert finding["evidence"]["code"][0]["function"] == "wait_for_work"
    assert "system-call" not in kinds_in(result)


@needs_two_cpus
@pytest.mark.parametrize("case, awaited", [("take_turns", "lock"), ("keep_in_step", "barrier")])
def test_advice_follows_what_is_awaited(case, awaited):
    if platform.machine() != "x86_64":
        pytest.skip("the compiler may put atomic instructions in functions of their own")
    finding = the("spin", diagnose_case(case))
    assert finding["object"] == "word" and finding["evidence"]["awaits"] == awaited
    assert awaited in finding["advice"]


@pytest.mark.parametrize("way", WAYS)
def test_a_call_that_finds_nothing_is_a_spin(way):
    assert the("spin", diagnose_case("empty_reads", 1, way))["evidence"]["syscall"] == "recvfrom"


@pytest.mark.parametrize("case", ["always_ready", "naps"])
def test_what_only_looks_like_polling_is_not(case):
    recorder_for("root")(cases(), case, 1, 0.3)
    assert total("samples", "IS_SPIN && !KNOWN(KERNEL_LOCK)") <= 3


@pytest.mark.parametrize("way", WAYS[1:])
def test_long_calls_are_named_or_left_unjudged(way):
    done = recorder_for(way)(cases(), "large_reads", 1, 0.4)
    result, used = diagnosis(FILE), json.loads(done.stdout)["cpu"]
    in_read = rows("Syscall", "cpu").get("read", 0)
    assert in_read < 1.2 * used
    assert in_read > 0.7 * used or (way == "ordinary" and "kernel time" in unjudged(result))


@pytest.mark.parametrize("way", WAYS[:2])
def test_faults_add_up_to_the_kernels_count(way):
    done = recorder_for(way)(cases(), "give_back", 1, 0.4)
    assert total("faults") == pytest.approx(json.loads(done.stdout)["faults"], rel=0.25)


@pytest.mark.parametrize("way", WAYS[:2])
@pytest.mark.parametrize("case, call", [("wait_in_vector", "futex_waitv"),
                                        ("wait_by_futex2", "futex_wait")])
def test_futex2_calls_are_waits(case, call, way):
    if run(cases(), case, 1, 0.02, status=None).returncode == 77:
        pytest.skip(f"this kernel has no {call}")
    need("wait-polling")
    recorder_for(way)(cases(), case, 1, 0.3)
    assert next(iter(rows("Lock,Syscall", "sync"))) == ("word", call)


@needs_two_cpus
@pytest.mark.parametrize("case, calls, advice", [("allocate_blocks", {"malloc", "free"}, "arenas"),
                                                 ("tell_the_time", {"localtime_r"}, "time zone")])
def test_a_librarys_lock_has_the_users_name_for_it_and_its_own_advice(case, calls, advice):
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("these are glibc's locks")
    for _ in range(3):  # on a busy machine the threads seldom meet
        result = diagnose_case(case)
        if "lock-contention" in kinds_in(result):
            break
    finding = the("lock-contention", result)
    assert advice in finding["advice"] and any(call in finding["advice"] for call in calls)


def test_where_they_wait_steps_over_a_wrapper():
    recorder_for("root")(cases(), "append_to_log", 2, 0.3)
    place = the("lock-contention", diagnosis(FILE))["evidence"]["code"][0]
    assert (place["function"], place["calls"]) == ("append_to_log", "db_mutex_lock")
