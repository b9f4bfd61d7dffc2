"""Java programs get the verdicts that C programs do, on Debian's JDK and on a newer one."""
import subprocess

import pytest

from diagnose_support import record_enough
from harness import (as_ordinary_user, mobj, need, needs_two_cpus, needs_x86, open_build, program,
                     record, run)
from managed_support import costs, first_of, found, java, share_in, unjudged

each_toolchain = pytest.mark.parametrize("toolchain", ["debian", "current"])
LOCKS = {"synchronized": ("synchronized (Contention$Account)", "Contention$Account.deposit"),
         "lock": ("Contention$Account.lock", "Contention$Account.withdraw")}


@pytest.fixture(autouse=True)
def clock():
    need("clock")


def check_lock(file, case):
    name, method = LOCKS[case]
    finding = first_of(file, "lock-contention")
    assert finding["object"] == name and f"in {method} at Contention.java:" in finding["summary"]


@needs_x86
@needs_two_cpus
@pytest.mark.parametrize("machine", [("debian",), ("current",),
                                     ("current", "-XX:+UseCompactObjectHeaders")], ids=" ".join)
def test_volatile_fields_that_share_a_line_are_named(machine):
    file = record_enough(*java(*machine), "Contention", "sharing")
    finding = first_of(file, "false-sharing")
    assert {"Contention$Stats.hits", "Contention$Stats.misses"} <= {
        row["field"] for row in finding["evidence"]["bytes"]}
    assert "@Contended" in finding["advice"] and "--heap" not in finding["summary"]
    assert share_in(file, "java.lang.Thread.run") > 0.3


@needs_two_cpus
@each_toolchain
@pytest.mark.parametrize("case", LOCKS)
def test_a_lock_is_named_at_its_method(toolchain, case):
    check_lock(record_enough(*java(toolchain), "Contention", case, cpus=1), case)


@needs_two_cpus
def test_the_agent_does_not_hide_a_lock():
    check_lock(record_enough(*java(), "Contention", "lock", options=["--sync"], cpus=1), "lock")


@needs_two_cpus
@pytest.mark.parametrize("case", ["sharing", "synchronized"])
def test_the_cure_ends_the_finding_and_idle_threads_are_none(case):
    file = record_enough(*java(), "Contention", case, "--fixed")
    named = [finding["object"] for finding in found(file, "false-sharing")]
    assert not any("Contention" in name for name in named if name)
    assert not found(file, "lock-contention")


@needs_two_cpus
def test_interpreted_code_has_methods_lines_and_locks():
    file = record_enough(*java("debian", "-Xint"), "Contention", "synchronized", cpus=1)
    check_lock(file, "synchronized")
    lines = costs(file, "Function,SourceLine", "cpu")
    assert max(lines, key=lines.get)[0] == "Contention.mix"
    assert {line for function, line in lines if function == "Contention.mix"} >= {
        f"Contention.java:{number}" for number in (52, 53, 54)}


@needs_two_cpus
def test_a_running_machine_is_read():
    with subprocess.Popen([*map(str, java()), "Contention", "lock", "60"]) as machine:
        try:
            mobj("record", "-o", "run.mobj", "--pid", machine.pid, "--duration", 1.5)
        finally:
            machine.kill()
    check_lock("run.mobj", "lock")


@needs_two_cpus
def test_an_ordinary_user_sees_the_monitor():
    need("clock", runner=as_ordinary_user)
    as_ordinary_user(open_build() / "mobj", "record", "-o", "run.mobj", "--", *java(),
                     "Contention", "synchronized", 1)
    check_lock("run.mobj", "synchronized")


@needs_x86
@pytest.mark.parametrize("machine", [("debian", "-XX:+UseSerialGC"),
                                     ("current", "-XX:+UseCompactObjectHeaders")], ids=" ".join)
def test_a_program_that_allocates_hard_keeps_its_output_and_gets_no_wrong_field(machine):
    command = [*java(*machine, "-Xmx256m", "-Xmn48m", "-XX:CompileCommand=quiet",
                     "-XX:CompileCommand=dontinline,Churn::use*"), "Churn", 200000]
    assert record(*command).stdout == "121635240493056\n"
    fields = costs("run.mobj", "Function,Field", "samples", "KNOWN(DATA_FIELD)")
    own = {"Churn.useApples": "Churn$Apple.peel", "Churn.useBoats": "Churn$Boat.keel",
           "Churn.useClouds": "Churn$Cloud.rain"}
    for function, field in own.items():
        named = {name for user, name in fields if user == function}
        array = field.split(".")[0] + "[]"
        assert named <= {field, array, array + ".<header>"}
    assert set(own.items()) & set(fields)


def test_a_collector_that_moves_objects_meanwhile_is_not_guessed_at():
    if run(*java("debian", "-XX:+UseZGC"), "-version", status=None).returncode:
        pytest.skip("this JDK or machine cannot run ZGC")
    record(*java("debian", "-XX:+UseZGC", "-Xmx128m"), "Contention", "sharing", 0.3)
    assert "Java's data" in unjudged("run.mobj")
    assert not any("Contention" in field for field, in costs("run.mobj", "Field", "samples"))


@needs_x86
def test_an_unknown_machine_is_unjudged():
    library = program("strange_jvm.c", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libjvm.so")
    folder = library.parent
    (folder / "libjvm.so").unlink(missing_ok=True)
    (folder / "libjvm.so").hardlink_to(library)
    record(program("strange_jvm.c", library, f"-Wl,-rpath,{folder}"))
    assert "Java's locks and data" in unjudged("run.mobj")
