"""`mobj diagnose` on the samples, its options and formats, and imbalance."""
import os
import csv
import random
import re
import shlex
from pathlib import Path

import pytest

from diagnose_support import (MS, contended, diagnosis, findings, first, kinds, made_up, notes,
                              record_enough)
from harness import (mobj, mobj_json, need_perf_events, needs_two_cpus, program, record, recording,
                     report)

SAMPLES = {  # the kind of finding, and a pattern for its object
    "false_sharing": ("false-sharing", "array"),
    "spin_counter": ("spin", "counter_lock"),
    "global_lock": ("lock-contention", "global_mutex"),
    "hidden_lock": ("lock-contention", "libc|lock"),
    "stall": ("stall", "table_lock"),
}


@needs_two_cpus
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gets_its_finding_first(name):
    need_perf_events()
    kind, thing = SAMPLES[name]
    finding = first(contended(name))
    assert finding["kind"] == kind and re.search(thing, finding["object"]), finding


@pytest.mark.parametrize("name", SAMPLES)
def test_a_fixed_sample_gets_none_of_that_kind(name):
    assert SAMPLES[name][0] not in kinds(recording(name, "--fixed"))


def two_writers(count=1000):
    return made_up(dict(tstamp=n * MS // 2, vaddr=0x1000 + 8 * (n % 2), tid=1 + n % 2, cpu=n % 2,
                        paddr=0x7000 + 8 * (n % 2), op="store", size=8) for n in range(count))


@pytest.mark.parametrize("wanted, status", [
    ("false-sharing", 3), ("stall,false-sharing", 3), ("any", 3), ("stall,true-sharing", 0),
    ("false-shearing", 2)])
def test_fail_on(wanted, status):
    done = mobj("diagnose", two_writers(), "--fail-on", wanted, status=status)
    assert "1. False sharing" in done.stdout if status != 2 else "false-sharing" in done.stderr


def test_fail_on_obeys_the_filter():
    mobj("diagnose", two_writers(), "--fail-on", "any", "--filter", "TID == 1", status=0)


def test_too_few_samples_are_not_a_clean_bill():
    result = diagnosis(two_writers(4))
    assert not result["findings"] and not result["enough_samples"]
    text = mobj("diagnose", "run.mobj").stdout
    assert "Too few samples" in text and "Record for longer" in text and "No findings" not in text
    assert "Widen the filter" in notes(two_writers(), "--filter", "TID == 3")
    assert "No findings in 500 samples" in mobj("diagnose", "run.mobj", "--and", "TID == 1").stdout


def test_the_three_formats_and_the_shell_agree():
    finding = first(two_writers())
    row, = csv.DictReader(mobj("diagnose", "run.mobj", "--format", "csv").stdout.splitlines())
    for name in "kind", "address", "filter", "summary", "advice":
        assert row[name] == finding[name]
    assert finding["summary"] in " ".join(mobj("diagnose", "run.mobj").stdout.split())
    in_shell = mobj("shell", "run.mobj", "-c", "diagnose").stdout
    assert f"See: set {finding['filter']}\n" in in_shell


def test_the_command_that_it_prints_runs():
    Path(two_writers()).rename("it's.mobj")
    text = mobj("diagnose", "it's.mobj", "--define", "Odd VADDR & 1", "--and", "Odd == 0").stdout
    table = mobj_json(*shlex.split(re.search(r"See: mobj (.*)", text)[1]))
    assert [row["keys"] for row in table["rows"]] == [["0x1000", "1"], ["0x1008", "2"]]


def test_redefined_objects_change_no_finding():
    plain = findings(two_writers())
    Path("a.rc").write_text("".join(f"mobj_define {name} 7\n"
                                    for name in ("Thread", "VA_Line", "Vaddr", "CPU", "PC")))
    assert findings("run.mobj", "--rc", "a.rc") == plain


def banks(chances):
    chance = random.Random(1)
    return made_up(dict(paddr=chance.randrange(1, 4096) << 8 | bank << 6, pc=0x400 + 4 * bank)
                   for bank in chance.choices(range(4), chances, k=2000))


@pytest.mark.parametrize("options", [
    ("--machine", "ultrasparc-t1", "--balance", "UST1_Bank"),
    ("--define", "Bank (PADDR&0xc0)>>6", "--balance", "Bank")], ids=["model", "own"])
def test_a_skewed_bank_is_found_with_its_code(options):
    file = banks([1, 1, 7, 1])
    finding, = mobj_json("diagnose", file, *options)["findings"]
    evidence = finding["evidence"]
    assert (finding["kind"], finding["object"]) == ("imbalance", f"{options[-1]} 0x2")
    assert evidence["row_share"] == pytest.approx(0.7, abs=0.05) and evidence["even_share"] == 0.25
    assert [place["function"] for place in evidence["code"]] == ["0x408"]
    shown = report(file, options[-1], *options[:2], "--set", finding["filter"])
    assert [row["keys"] for row in shown["rows"]] == [["0x2"]]
    assert shown["total"]["mem"] == round(2000 * evidence["row_share"])


def test_what_is_not_out_of_balance_says_why():
    bank = "(PADDR&0xc0)>>6"
    assert not findings(banks([5, 5, 6, 5]), "--balance", bank)
    assert "takes far more than its share" in notes("run.mobj", "--balance", bank)
    assert "no sample has a value for CPU" in notes("run.mobj", "--balance", "CPU")
    assert "did you mean" in mobj("diagnose", "run.mobj", "--balance", "Thraed", status=2).stderr


def test_a_thread_that_does_most_of_the_work():
    file = made_up(dict(tid=max(n % 16, 12), vaddr=4096 + 64 * n) for n in range(1600))
    finding, = findings(file, "--balance", "Thread")
    assert (finding["evidence"]["key"], finding["evidence"]["row_share"]) == ("12", 13 / 16)


def test_a_strided_walk_piles_onto_one_cache_set():
    walk = program("strided_walk.c")
    if not os.path.exists("/sys/devices/system/cpu/cpu0/cache/index0/number_of_sets"):
        pytest.skip("this machine does not tell its cache geometry")
    file = record_enough(walk, "--seconds", cpus=1)
    finding = first(file, "--balance", "L1_Set")
    assert finding["kind"] == "imbalance" and int(finding["evidence"]["key"], 0) % 64 == 5
    assert finding["evidence"]["data"][0]["data"] == "matrix"
    assert finding["evidence"]["code"][0]["function"] == "sum_column"
    assert "Break the stride" in finding["advice"]
    assert not findings(record_enough(walk, "--fixed", "--seconds", cpus=1), "--balance",
                        "L1_Set")


@pytest.mark.parametrize("case", ["page-starts", "stacks"])
def test_a_set_that_is_crowded_harmlessly_is_no_finding(case):
    need_perf_events()
    record(program("crowded_set.c"), case)
    assert "imbalance" not in kinds("run.mobj")
