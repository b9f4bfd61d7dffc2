"""`mobj diagnose` of several files, and of a range of time."""
import csv
import shlex

from diagnose_support import MS, made_up
from harness import imported, mobj, mobj_json


def counting(output, distance, threads=(0, 1), ticks=400, **more):
    """Each thread, on a CPU of its own, adds to a word. The words lie so far apart."""
    return made_up(({"tstamp": tick * MS + thread, "tid": 100 + thread, "pid": 100, "cpuid": thread,
                     "kind": "KIND_CLOCK", "period": MS, "op": "atomic", "size": 8,
                     "vaddr": 0x1000 + thread * distance, **more}
                    for tick in range(ticks) for thread in threads), output)


def kinds(diagnosis):
    return [finding["kind"] for finding in diagnosis["findings"]]


def test_each_format_names_the_file_of_a_finding():
    files = counting("shared.mobj", 8), counting("padded.mobj", 4096)
    result = mobj_json("diagnose", *files)
    shared, padded = result.pop("experiments")
    assert result == mobj_json("diagnose", *files, "--together")
    assert result["findings"][0]["share"] == 0.5
    assert (shared["file"], shared["findings"][0]["share"]) == ("shared.mobj", 1)
    assert (padded["file"], padded["experiment"], padded["findings"]) == ("padded.mobj", 2, [])
    row, = csv.DictReader(mobj("diagnose", *files, "--format", "csv").stdout.splitlines())
    assert (list(row)[-2:], row["file"], float(row["share"])) == (
        ["advice", "file"], "shared.mobj", 1)
    first, second = mobj("diagnose", *files).stdout.split("== padded.mobj ==")
    assert "== shared.mobj ==" in first and "(false-sharing, 100.0% of" in first
    assert "No findings" in second and "False sharing" not in second
    assert "experiments" not in mobj_json("diagnose", files[0])
    kept = mobj_json("diagnose", *files, "--and", "EXPID == 2")["experiments"]
    assert [each["file"] for each in kept] == ["padded.mobj"]


def test_other_files_do_not_hide_a_finding():
    files = [counting("shared.mobj", 8, ticks=100), *[counting(f"{n}.mobj", 4096, period=100 * MS)
                                                      for n in range(4)]]
    mobj("diagnose", *files, "--fail-on", "any", "--together")
    for form in ("text", "markdown"):
        text = mobj("diagnose", *files, "--fail-on", "any", "--format", form, status=3).stdout
        assert "5 files together" in text
        row, = [line for line in text.splitlines() if "False sharing" in line]
        assert "shared.mobj" in row and "100.0%" in row


def test_what_only_the_files_together_show_is_kept():
    files = [counting(f"{n}.mobj", 4096, ticks=ticks) for n, ticks in enumerate([3000, 100, 100])]
    options = "--balance", "Experiment", "--fail-on", "imbalance"
    text = mobj("diagnose", *files, *options, status=3).stdout
    assert "Imbalance" in text.split("== Only in the 3 files together ==")[1]
    row, = csv.DictReader(
        mobj("diagnose", *files, *options, "--format", "csv", status=3).stdout.splitlines())
    assert (row["kind"], row["file"]) == ("imbalance", "")


def test_files_in_different_units_are_judged_and_compared():
    files = counting("clock.mobj", 8), imported("addr,weight\n4096,20\n")
    result = mobj_json("diagnose", *files)
    assert [kinds(each) for each in result["experiments"]] == [["false-sharing"], []]
    assert kinds(result) == ["false-sharing"] and "not together" in result["notes"][-1]
    compared = mobj_json("compare", *files, "--by", "Vaddr")
    assert "mem" not in compared["units"] and "left out" in compared["notes"][0]
    assert compared["total"]["after"]["samples"] == 1


def test_a_range_of_time_is_named_and_handed_on():
    file, during = counting("run.mobj", 8), ("--during", "0.1..0.3")
    sentence = "only the time from 0.1 s to 0.3 s"
    text = mobj("diagnose", file, *during).stdout
    assert sentence in text
    assert sentence in mobj("diagnose", file, *during, "--format", "markdown").stdout
    words = shlex.split(text.split("See: mobj ")[1].splitlines()[0])
    assert mobj_json(*words)["total"]["samples"] == 400
    compared = mobj_json("compare", file, file, *during)
    assert compared["elapsed"]["after"] == 200 * MS and sentence in compared["notes"][0]
