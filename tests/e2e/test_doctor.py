"""`mobj doctor`, and how `mobj record` copes with what it reports."""
import json
import os
import resource
from pathlib import Path

import pytest

from harness import (MOBJ, as_ordinary_user, mobj, mobj_json, open_build, record, run,
                     why_not_offered)
from record_support import FILE, cases, counted, info, need, running, without_perf_events


def checks_of(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def limit(which, soft, hard=None):
    return lambda: resource.setrlimit(which, (soft, soft if hard is None else hard))


def test_doctor_foretells_the_source_and_has_a_remedy_for_each_failure():
    found, text = mobj_json("doctor"), mobj("doctor").stdout
    record("true")
    assert info()["source"] == found["source"] and f"the {found['source']} source" in text
    for check in found["checks"]:
        assert check["detail"] in text and (check["works"] or check["remedy"] in text)


@pytest.mark.parametrize("runner", [run, as_ordinary_user])
def test_doctor_agrees_with_the_kernel(runner):
    found = checks_of(runner(open_build() / "mobj", "doctor", "--format", "json"))
    for name in ("clock", "all", "kernel", "physical-addresses", "wait-polling", "agent",
                 "wakers"):
        assert found[name]["works"] == (not why_not_offered(name, runner)), found[name]


def test_the_paranoid_level_is_named_with_the_level_that_would_do():
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if level < 1 or "Seccomp:\t2" in Path("/proc/self/status").read_text():
        pytest.skip("the paranoid level may not be what limits an ordinary user here")
    found = checks_of(as_ordinary_user(open_build() / "mobj", "doctor", "--format", "json"))
    assert found["all"]["detail"] == f"kernel.perf_event_paranoid is {level}"
    assert "perf_event_paranoid=0" in found["all"]["remedy"]
    assert "CAP_SYS_ADMIN" in found["physical-addresses"]["detail"]
    refused = as_ordinary_user(open_build() / "mobj", "record", "--all", "true", status=1)
    assert found["all"]["remedy"] in refused.stderr and not os.listdir()


def test_seccomp_is_named_and_auto_falls_back():
    denied = without_perf_events(), MOBJ
    done = run(*denied, "doctor", "--format", "json")
    assert json.loads(done.stdout)["source"] == "signal"
    assert "seccomp" in checks_of(done)["clock"]["detail"]
    assert "seccomp" in run(*denied, "record", "--source", "clock", "true", status=1).stderr
    done = run(*denied, "record", "-o", FILE, cases(), "count", "0.1")
    assert "using the signal source, because a seccomp filter" in done.stderr and counted()[0] > 0


def test_rings_shrink_to_the_limit_on_locked_memory():
    command, tight = open_build() / "mobj", limit(resource.RLIMIT_MEMLOCK, 0)
    need("clock", runner=as_ordinary_user)
    as_ordinary_user(command, "record", "-o", FILE, "--source", "clock", cases(), "count", "0.1",
                     preexec_fn=tight)
    assert counted()[0] >= 10


def test_the_descriptor_limit_is_raised_and_else_named():
    need("clock")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with running(cases(), "deadlock") as target:
        target.order("x")
        attach = "record", "--pid", target.pid, "--duration", "0.05"
        done = mobj(*attach, status=1, preexec_fn=limit(resource.RLIMIT_NOFILE, 16))
        assert "ulimit -Hn" in done.stderr and not os.listdir()
        mobj(*attach, "-o", FILE, preexec_fn=limit(resource.RLIMIT_NOFILE, 16, hard))
    assert info()["threads"] == 5
