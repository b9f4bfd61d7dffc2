"""Go programs get the verdicts that C programs do, from Debian's Go and from a current one."""
import pytest

from diagnose_support import record_enough
from harness import (as_ordinary_user, need, needs_two_cpus, needs_x86, open_build, record, run,
                     tool, mobj)
from managed_support import costs, first_of, found, go_program, share_in, unjudged

SAMPLE = "samples/go/contention.go"
STRIPPED = "-ldflags=-s -w"
each_toolchain = pytest.mark.parametrize("toolchain", ["debian", "current"])


@pytest.fixture(autouse=True)
def clock():
    need("clock")


@needs_two_cpus
@each_toolchain
def test_false_sharing_is_named_by_field_though_goroutines_change_threads(toolchain):
    file = record_enough(go_program(SAMPLE, toolchain), "sharing")
    finding, = found(file, "false-sharing")
    assert {row["field"] for row in finding["evidence"]["bytes"]} == {"main.Stats.hits",
                                                                      "main.Stats.misses"}
    assert "padding field" in finding["advice"] and "alignas" not in finding["advice"]
    assert not found(file, "true-sharing") and "--heap" not in finding["summary"]


@needs_two_cpus
@each_toolchain
def test_a_mutex_is_named_at_its_caller(toolchain):
    file = record_enough(go_program(SAMPLE, toolchain), "mutex", cpus=1)
    finding = first_of(file, "lock-contention")
    assert finding["object"] == "main.Account.mu" and "Unlock" in finding["advice"]
    assert list(costs(file, "Function,WaitKind", "sync", "IS_POLLED")) == [
        ("main.(*Account).deposit", "mutex")]


@needs_two_cpus
def test_a_global_read_write_lock_has_its_field():
    file = record_enough(go_program(SAMPLE), "rwmutex", cpus=1)
    assert first_of(file, "lock-contention")["object"] == "main.prices.guard"
    assert ("main.quote", "read lock") in costs(file, "Function,WaitKind", "sync", "IS_POLLED")


@needs_two_cpus
def test_a_mutex_that_is_held_only_briefly_is_a_lock_too():
    file = record_enough(go_program("tests/programs/short_lock.go"))
    finding = first_of(file, "lock-contention")
    assert finding["object"] == "main.settings.mu" and "Unlock" in finding["advice"]


@needs_two_cpus
@pytest.mark.parametrize("case", ["sharing", "mutex"])
def test_the_cure_ends_the_finding(case):
    file = record_enough(go_program(SAMPLE), case, "--fixed")
    assert not found(file, "false-sharing") and not costs(file, "Lock", "sync", "IS_POLLED")


@needs_x86
@needs_two_cpus
@each_toolchain
def test_a_stripped_program_has_names_stacks_addresses_and_locks(toolchain):
    program = go_program(SAMPLE, toolchain, STRIPPED)
    file = record_enough(program, "mutex", cpus=1)
    assert share_in(file, "main.(*Account).deposit") > 0.3
    assert share_in(file, "runtime.goexit") >= share_in(file, "main.mix") > 0.3
    summary = first_of(file, "lock-contention")["summary"]
    assert "main.(*Account).deposit at contention.go:76" in summary  # where Lock is inlined
    assert found(record_enough(program, "sharing"), "false-sharing")


@needs_two_cpus
def test_an_ordinary_user_sees_the_mutex():
    need("clock", runner=as_ordinary_user)
    as_ordinary_user(open_build() / "mobj", "record", "-o", "run.mobj", "--",
                     go_program(SAMPLE), "mutex", 0.5)
    assert first_of("run.mobj", "lock-contention")["object"] == "main.Account.mu"


def test_a_program_that_allocates_hard_keeps_its_output_and_gets_no_wrong_field():
    program = go_program("tests/programs/churn.go")
    assert record(program, 600000).stdout == run(program, 600000).stdout
    fields = costs("run.mobj", "Function,Field", "samples", "KNOWN(DATA_FIELD)")
    assert {pair for pair in fields if pair[0].startswith("main.use")} == {
        ("main.useApple", "main.apple.peel"), ("main.useBoat", "main.boat.keel")}


def test_an_import_says_that_it_has_no_locks():
    if run(tool("perf"), "record", "-e", "cpu-clock:u", "--call-graph", "dwarf,1024", "-F", 500,
           "-o", "perf.data",
           go_program(SAMPLE), "mutex", 0.2, status=None).returncode:
        pytest.skip("perf cannot record here")
    mobj("import", "perf.data", "-o", "run.mobj")
    assert "Go's locks" in unjudged("run.mobj")
