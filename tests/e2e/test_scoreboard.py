"""The scoreboard's own logic, and those of its cases that turn on what a compiler writes."""
import collections
import sys

import pytest

from diagnose_support import first
from harness import ROOT, need_perf_events, needs_two_cpus, needs_x86, program, record, report

sys.path.append(str(ROOT / "tests/bench"))
from scoreboard.recordings import plan  # noqa: E402
from scoreboard.verdicts import Verdict, names  # noqa: E402


@pytest.mark.parametrize("parts", [2, 4])
def test_the_parts_are_balanced_and_make_up_the_whole(parts):
    plans = [plan(part, parts) for part in range(parts)]
    assert sorted(trial.name for trials in plans for trial in trials) == sorted(
        trial.name for trial in plan(0, 1))
    for trials in plans:
        counts = collections.Counter((trial.case.name, choice) for trial in trials
                                     for choice in (trial.compiler, trial.level, trial.user))
        assert set(counts.values()) == {4 // parts}


@pytest.mark.parametrize("case, found, is_named, is_right, is_false", [
    ("order_book", ["pointer-chase"], True, True, False),
    ("order_book", ["pointer-chase"], False, False, False),
    ("order_book", [], False, False, False),
    ("order_book", ["pointer-chase", "stride"], True, True, True),
    ("order_book.fixed", ["pointer-chase"], True, False, True),
    ("page_churn", ["kernel-lock", "page-churn"], True, False, False),
    ("page_churn.fixed", ["kernel-lock"], True, False, True),
])
def test_a_run_is_scored_by_all_its_findings(case, found, is_named, is_right, is_false):
    trial = next(trial for trial in plan(0, 1) if trial.case.name == case)
    verdict = Verdict(trial, found, is_named, [], None)
    assert (verdict.is_right, verdict.is_false) == (is_right, is_false)


def test_a_files_name_does_not_name_its_variable():
    assert not names({"object": None, "summary": "It waits at ledger.c:7."}, "ledger")
    assert names({"object": "ledger.lock", "summary": ""}, "ledger")


def record_program(source, *flags, compiler=None, arguments=()):
    need_perf_events()
    record(program(str(ROOT / source), *flags, compiler=compiler), *arguments)
    return "run.mobj"


def top_label(file, by, metric, clause="TRUE"):
    return report(file, by, "--metrics", metric, "--and", clause)["rows"][0]["labels"][0]


@needs_x86
def test_a_pointer_below_the_stack_pointer_still_gives_its_type():
    file = record_program("samples/scattered_list.c", "-O0", arguments=("--seconds", 0.3))
    assert top_label(file, "Field", "mem", "LOOP_PATTERN == PATTERN_CHASE").startswith("order.")


def test_an_instruction_of_line_0_gets_a_line_nearby():
    file = record_program("samples/table_lookup.c", compiler="clang", arguments=("--seconds", 0.2))
    assert top_label(file, "SourceLine", "mem").startswith("table_lookup.c:")


@needs_two_cpus
def test_a_member_whose_class_is_only_declared_has_its_name():
    file = record_program("tests/bench/scoreboard/programs/notify_all.cc", compiler="clang++",
                          arguments=["fixed"])
    assert top_label(file, "Lock", "idle", "WAIT_KIND == WAIT_CONDITION").startswith(
        "pool.task_posted")


@needs_x86
def test_a_walk_by_iterators_that_are_not_inlined_shows_a_wide_struct():
    finding = first(record_program("tests/bench/scoreboard/programs/idle_connections.cc", "-O0"))
    assert finding["kind"] == "layout" and "last_active" in finding["summary"]
