"""False and true sharing: the rules on made-up samples, and then on recorded programs."""
import random
import re

import pytest

from diagnose_support import MS, contended, findings, first, kinds, made_up, notes, record_enough
from harness import ROOT, needs_two_cpus, program, record, report, tool

LINE = 0x10000


def access(time, thread, offset, op="store", **more):
    return {"tstamp": time, "pid": 1, "tid": 10 + thread, "cpu": thread, "vaddr": LINE + offset,
            "size": 8, "op": op, "weight": 100, **more}


def side_by_side(one={}, other={}, count=400):
    """Two threads with a sample each millisecond: stores to bytes 0 and 8, unless told."""
    for n in range(count):
        yield access(n * MS, 0, **{"offset": 0, **one})
        yield access(n * MS + MS // 2, 1, **{"offset": 8, **other})


def private_work(cost):
    return [access(n * MS, 2, 0x1000 + 64 * n, weight=cost // 400) for n in range(400)]


def test_false_sharing_is_shown_byte_by_byte():
    finding, = findings(made_up(side_by_side(other={"offset": 20, "size": 4, "op": "load"})))
    assert (finding["kind"], finding["address"], finding["share"]) == ("false-sharing",
                                                                       hex(LINE), 1)
    evidence = finding["evidence"]
    assert [(use["offset"], use["size"], use["thread"], use["access"], use["samples"])
            for use in evidence["bytes"]] == [(0, 8, 10, "write", 400), (20, 4, 11, "read", 400)]
    assert [row["bytes"] for row in evidence["map"]] == ["W" * 8 + "." * 56,
                                                         "." * 20 + "r" * 4 + "." * 40]
    assert (evidence["mem"], evidence["writers"], evidence["approximate"]) == (80000, 1, False)


@pytest.mark.parametrize("other", [{"offset": 0}, {"offset": 4, "size": 1, "op": "load"}], ids=str)
def test_the_same_bytes_are_true_sharing(other):
    finding, = findings(made_up(side_by_side(other=other)))
    assert finding["kind"] == "true-sharing" and "Padding will not help" in finding["advice"]


def test_hitm_shows_a_writer_that_was_never_sampled():
    load = {"op": "load", "is_hitm": 1}
    finding, = findings(made_up(side_by_side(load, load)))
    assert (finding["kind"], finding["evidence"]["hitm"]) == ("false-sharing", 800)


def in_phases(length):
    return [access(n * MS, n // length % 2, 8 * (n // length % 2)) for n in range(800)]


def set_up_and_then_read():
    return [access(0, 0, 0), access(1, 0, 8),
            *list(side_by_side({"op": "load"}, {"op": "load"}))[2:]]


HARMLESS = {
    "read-only": lambda: side_by_side({"op": "load"}, {"op": "load"}),
    "written only at the start": set_up_and_then_read,
    "handed on once": lambda: in_phases(400),
    "handed on every 5 ms": lambda: in_phases(5),
    "one CPU": lambda: side_by_side(other={"cpu": 0}),
    "neighbouring lines": lambda: side_by_side({"offset": 56}, {"offset": 64}),
    "unrelated processes": lambda: side_by_side(other={"pid": 2}),
    "unrelated frames": lambda: side_by_side({"paddr": 0x5000}, {"pid": 2, "paddr": 0x6008}),
    "a trivial cost": lambda: [*side_by_side(), *private_work(200 * 80000)],
}


@pytest.mark.parametrize("case", HARMLESS)
def test_no_false_alarm(case):
    assert not findings(made_up(HARMLESS[case]()))


def test_one_frame_in_two_processes_is_shared():
    other = {"pid": 2, "offset": 0x7008, "paddr": 0x5008}
    finding, = findings(made_up(side_by_side({"paddr": 0x5000}, other)))
    assert finding["kind"] == "false-sharing" and "of 2 processes" in finding["summary"]


def test_resampled_addresses_need_a_larger_share():
    def line(origin, elsewhere):
        return made_up([*side_by_side({"origin": origin}, {"origin": origin}),
                        *private_work(elsewhere * 80000)])

    assert kinds(line("ORIGIN_EXACT", 24)) == ["false-sharing"]
    assert not findings(line("ORIGIN_RESAMPLED", 24))
    assert "weaker evidence" in first(line("ORIGIN_RESAMPLED", 4))["summary"]


def test_findings_come_costliest_first():
    dearer = side_by_side({"offset": 64, "weight": 300}, {"offset": 64, "weight": 300})
    found = findings(made_up([*side_by_side(), *dearer]))
    assert [(finding["kind"], finding["share"]) for finding in found] == [
        ("true-sharing", 0.75), ("false-sharing", 0.25)]


def test_sparse_samples_at_random_times_still_show_it():
    chance = random.Random(1)
    assert kinds(made_up(access(chance.randrange(2000 * MS), n % 2, 8 * (n % 2))
                         for n in range(120))) == ["false-sharing"]


@pytest.mark.parametrize("missing, note", [
    ("tstamp", "have no time"), ("cpu", "have no CPU"), ("op", "loads from stores"),
    ("vaddr", "data address")])
def test_a_missing_column_is_owned_up_to(missing, note):
    assert note in notes(made_up(side_by_side({missing: ""}, {missing: ""})))


def test_samples_that_touch_no_memory_rule_sharing_out():
    def with_reason(reason):
        return made_up([access(0, 0, 0), *[{"tid": 11, "reason": reason}] * 200])

    assert "rule out sharing" in notes(with_reason("REASON_NO_CODE"))
    assert "rule out sharing" not in notes(with_reason("REASON_NO_ACCESS"))


def recorded(case, *options):
    return record_enough(program("sharing_cases.c"), case, options=options)


@needs_two_cpus
def test_the_sample_shows_each_field_thread_and_source_line():
    source = (ROOT / "samples/false_sharing.c").read_text().splitlines()
    line = source.index("            array[index]++;") + 1
    evidence = first(contended("false_sharing"))["evidence"]
    names = {row["thread"]: row["name"] for row in evidence["map"]}
    assert len(names) >= 4
    for use in evidence["bytes"]:
        index = use["offset"] // 8
        assert (use["field"], names[use["thread"]], use["source"]) == (
            f"array[{index}]", f"worker{index}", f"false_sharing.c:{line}")
        assert "write" in use["access"]


@needs_two_cpus
def test_the_code_shows_a_store_that_drew_no_sample():
    # gcc parts the increment into a load and a store, where clang makes it one instruction.
    file = record_enough(program("../../samples/false_sharing.c"), "--seconds",
                         options=("--rate", 4000))
    finding = first(file, "--filter", "!IS_STORE")
    assert finding["kind"] == "false-sharing" and finding["evidence"]["writers"] >= 4


@needs_two_cpus
@pytest.mark.parametrize("case, kind, words", [
    ("counter", "true-sharing", "`shared_counter`"),
    ("plain-store", "false-sharing", "`slots`"),
    ("reader", "false-sharing", "`neighbours`"),
    ("shared-memory", "false-sharing", "2 processes")])
def test_sharing_in_a_program(case, kind, words):
    finding = first(recorded(case))
    assert finding["kind"] == kind and words in finding["summary"], finding
    assert ("[shared anonymous]" in finding["summary"]) == (case == "shared-memory")
    if case == "plain-store" and finding["evidence"]["unit"] == "ns":
        assert "approximate" in finding["summary"]


@needs_two_cpus
@pytest.mark.parametrize("case", ["read-only", "phases", "reuse", "reuse --heap", "private-memory",
                                  "trivial"])
def test_no_false_alarm_in_a_program(case, monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # so that both threads get one address
    file = recorded(*case.split())
    assert not {"false-sharing", "true-sharing"} & set(kinds(file))
    if case != "trivial":  # it does look like sharing
        hottest = report(file, "VA_Line", "--metrics", "mem,threads", "--and", "KNOWN(VADDR)")
        assert hottest["rows"][0]["threads"] == 2


def test_single_threaded_sqlite3_gets_no_finding():
    record(tool("sqlite3"), ":memory:", "with recursive n(i) as (select 1 union all select i + 1 "
           "from n where i < 600000) select count(distinct i * 7919 % 10007) from n")
    assert not findings("run.mobj")


def test_a_crowd_at_one_offset_does_not_hide_the_other_party():
    crowd = [access(n * MS, 1, 0, tid=100 + n // 10) for n in range(400)]
    reader = [access(n * MS + MS // 2, 0, 24, "load", tid=900) for n in range(400)]
    evidence = first(made_up(crowd + reader))["evidence"]
    assert len(evidence["bytes"]) == len(evidence["map"]) == 41
    assert evidence["bytes"][11]["thread"] == evidence["map"][11]["thread"] == 900


def sweeping(threads, element_of, stride=None):
    """Threads that store to the elements of a large array that `element_of(thread, turn)` gives."""
    chance = random.Random(1)
    return made_up(access(n * MS + thread * 1000, thread,
                          8 * element_of(thread, chance.randrange(30000)),
                          loop_pattern="PATTERN_STRIDED", loop_stride=stride or 8 * threads)
                   for n in range(300) for thread in range(threads))


@pytest.mark.parametrize("threads, period", [(2, 64), (3, 24), (8, 64)])
def test_false_sharing_that_moves(threads, period):
    finding, = findings(sweeping(threads, lambda thread, turn: turn * threads + thread))
    evidence = finding["evidence"]
    assert (finding["kind"], evidence["period"], evidence["threads"]) == (
        "false-sharing", period, threads)
    assert finding["share"] == 1 and "contiguous block" in finding["advice"]


@pytest.mark.parametrize("element_of, stride", [
    (lambda thread, turn: 60000 * thread + 2 * turn + thread, 16),
    (lambda thread, turn: 16 * turn + 9 * thread, 128),
    (lambda thread, turn: turn, 8)], ids=["a half each", "a line each", "the same elements"])
def test_no_false_alarm_in_a_sweep(element_of, stride):
    assert "false-sharing" not in kinds(sweeping(2, element_of, stride))


@needs_two_cpus
def test_interleaved_elements_in_a_program():
    finding = first(recorded("interleaved"))
    assert (finding["kind"], finding["object"]) == ("false-sharing", "elements"), finding
    assert "false-sharing" not in kinds(recorded("halves"))


@needs_two_cpus
def test_data_under_its_lock_is_no_true_sharing():
    found = findings(recorded("under-lock"))
    assert not [finding for finding in found
                if finding["kind"] == "true-sharing" and finding["object"] == "ledger"]


@needs_two_cpus
def test_every_contended_field_is_named_and_parted():
    evidence = first(recorded("fields"))["evidence"]
    held = " ".join(line["holds"] for line in evidence["contended"])
    assert "traffic.sent" in held and "traffic.dropped" in held
    _, *teams = evidence["proposed_layout"].split("alignas(64)")
    assert [re.findall(r"(\w+); // hot", team) for team in teams] == [
        ["sent", "dropped"], ["received", "retried"]]


def test_threads_that_take_short_turns_do_not_contend():
    def with_running(count):
        clock = {"kind": "KIND_CLOCK", "period": MS, "threads_running": count}
        return kinds(made_up(side_by_side(clock, clock)))

    assert "false-sharing" in with_running(2) and "false-sharing" not in with_running(1)
