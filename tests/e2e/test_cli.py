"""The command line: help, errors, the three formats, filters and drill."""
import csv
import io
import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from harness import MOBJ, ROOT, as_ordinary_user, imported, mobj, mobj_json, open_build, report, run

SAMPLES = """time,addr,cpu,tid,pid,weight,op
100,0x1000,0,11,10,50,load
200,0x1008,1,12,10,30,store
1000000300,0x1008,1,12,10,30,store
2000000000,0x2000,0,11,10,7,load
2000000001,,0,11,10,200,load
"""


@pytest.fixture
def file():
    return imported(SAMPLES)


def verbs():
    return re.findall(r"^  (?!mobj)([a-z]+) ", mobj("--help").stdout, re.M)


def test_every_verb_has_help_with_an_example_and_is_documented():
    reference = (ROOT / "docs/commands.md").read_text()
    manual, completion = mobj("help", "--manual").stdout, mobj("help", "--completion").stdout
    assert len(verbs()) == 18
    for verb in verbs():
        text = mobj(verb, "--help").stdout
        assert f"mobj {verb}" in text.split("Example:")[1]
        assert f"mobj {verb}" in reference and f".SS {verb}" in manual
        for option in set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", text, re.M)):
            assert option in completion
            assert re.search(rf"{option}(?![a-z-])", reference), (verb, option)


def test_version():
    assert re.fullmatch(r"mobj \d+\.\d+\.\d+\n", mobj("--version").stdout)


@pytest.mark.parametrize("typed, offered", [
    ("mobj rep", "report"), ("mobj record --sy", "--sync"), ("mobj report --by VA_Li", "VA_Line")])
def test_completion(typed, offered):
    Path("completion").write_text(mobj("help", "--completion").stdout)
    script = (f". completion; COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _mobj {MOBJ};"
              'echo "${COMPREPLY[*]}"')
    assert run("bash", "-c", script).stdout == offered + "\n"


@pytest.mark.parametrize("arguments, status, message", [
    ("reprot", 2, "did you mean 'report'"),
    ("report run.mobj --bye Vaddr", 2, "did you mean --by"),
    ("report run.mobj --by", 2, "needs a value"),
    ("report run.mobj", 2, "--by VA_Line"),
    ("report run.mobj --by VA_Lien", 2, "VA_Line"),
    ("report run.mobj --by Vaddr,,Thread", 2, "empty item"),
    ("report run.mobj --by Vaddr --and VADDR==", 2, "^"),
    ("report run.mobj --by Vaddr --and 1)||(1", 2, "^"),
    ("report run.mobj --by Vaddr --limit -1", 2, "whole number"),
    ("report run.mobj --by Vaddr --format xml", 2, "text, csv or json"),
    ("report run.mobj --by Vaddr --timeline", 2, "ask for one"),
    ("report run.mobj --calltree --sort mem", 2, "go with --by"),
    ("report run.mobj --timeline --metrics mem", 2, "--by Seconds"),
    ("eval 1 VA_Line=3", 2, "is an object, not a token; give values to the tokens in VADDR>>6"),
    ("report run.mobj --callers nothing", 2, "no recorded stack"),
    ("report missing.mobj --by Vaddr", 1, "No such file"),
    ("report /dev/null --by Vaddr", 1, "not a regular file"),
    ("report /proc --by Vaddr", 1, "no .mobj file in it"),
    ("drill run.mobj", 2, "name the objects"),
    ("drill run.mobj Vaddr Thraed", 2, "Thread"),
    ("drill missing.mobj Vaddr", 1, "No such file"),
])
def test_errors_name_the_cause(file, arguments, status, message):
    done = mobj(*arguments.split(), status=status)
    assert message in done.stderr and done.stdout == ""


def test_foreign_files_are_refused_and_left_alone():
    sqlite3.connect("other.db").execute("CREATE TABLE t(x)").connection.close()
    Path("empty.mobj").touch()
    Path("samples.csv").write_text(SAMPLES)
    os.mkfifo("pipe.mobj")
    before = sorted(os.listdir())
    for name in ("other.db", "empty.mobj", "samples.csv"):
        assert "not a mobj experiment" in mobj("info", name, status=1).stderr
    assert "not a regular file" in mobj("info", "pipe.mobj", status=1).stderr
    assert sorted(os.listdir()) == before


def test_a_cut_file_is_an_error(file):
    whole = Path(file).read_bytes()
    for size in (200, len(whole) // 2):
        Path("cut.mobj").write_bytes(whole[:size])
        assert "damaged" in mobj("report", "cut.mobj", "--by", "Vaddr", status=1).stderr


def test_json_has_the_promised_shape(file):
    table = report(file, "Vaddr,Thread", "--and", "VA_Line == 0x40", "--metrics", "samples,mem")
    del table["notes"]
    assert table == {
        "by": ["Vaddr", "Thread"], "filter": "VA_Line == 0x40", "units": {"mem": "cycles"},
        "groups": 2, "total": {"samples": 3, "mem": 110},
        "rows": [{"keys": ["0x1008", "12"], "labels": [None, None], "samples": 2, "mem": 60},
                 {"keys": ["0x1000", "11"], "labels": [None, None], "samples": 1, "mem": 50}]}


def test_csv_and_text_show_the_same_rows(file):
    arguments = ("report", file, "--by", "BITS(VADDR,15,12)", "--metrics", "mem,sync")
    assert list(csv.reader(io.StringIO(mobj(*arguments, "--format", "csv").stdout))) == [
        ["BITS(VADDR,15,12)", "BITS(VADDR,15,12)_label", "mem", "sync"],
        ["", "<Unknown>", "200", ""], ["0x1", "", "110", ""], ["0x2", "", "7", ""]]
    text = mobj(*arguments).stdout
    assert text.startswith("Filter: none\n") and "\033" not in text and "not recorded" in text
    assert re.search(r"^ +110 +34\.7% +\S+ +- +0x1$", text, re.M)


def test_filters_apply_from_left_to_right(file):
    def samples(*filters):
        return report(file, "Thread", "--metrics", "samples", *filters)["total"]["samples"]

    assert samples("--and", "TID == 12", "--or", "WEIGHT == 7", "--and", "CPUID == 0") == 1
    assert samples("--and", "TID == 12", "--and", "CPUID == 0", "--or", "WEIGHT > 30") == 2
    assert samples("--filter", "TID == 12", "--set", "TID == 11") == 3
    assert samples("--or", "TID == 12") == 2


def test_drill_takes_the_costliest_known_row(file):
    steps = mobj_json("drill", file, "Paddr", "VA_Line", "Vaddr", "Thread")["steps"]
    assert [step["filter"] for step in steps] == [
        "", "", "VA_Line == 0x40", "(VA_Line == 0x40) && (Vaddr == 0x1008)"]
    assert [row["keys"] for row in steps[3]["rows"]] == [["12"]]
    beyond_the_limit = mobj_json("drill", file, "Seconds", "Thread", "--limit", 2)["steps"]
    assert beyond_the_limit[1]["filter"] == "Seconds == 2"


@pytest.mark.parametrize("order", [("--sort", "-mem"), ("--reverse",)])
def test_a_reversed_order_holds_in_drill_and_compare(file, order):
    steps = mobj_json("drill", file, "Vaddr", "Thread", "--limit", 1, *order)["steps"]
    assert steps[1]["filter"] == "Vaddr == 0x1008"
    after = imported(SAMPLES.replace(",50,", ",90,"), "after.mobj")
    rows = mobj_json("compare", file, after, "--by", "Thread", "--by", "CPU", *order)["rows"]
    assert [row["labels"] for row in rows] == [["12", "1"], ["11", "0"]]


def test_drill_passes_over_a_ratio_without_a_value(file):
    steps = mobj_json("drill", file, "Seconds", "Thread", "--metrics", "mem/samples",
                      "--and", "WEIGHT < 10")["steps"]
    assert steps[1]["filter"].endswith("(Seconds == 2)")


def test_export_leaves_empty_what_is_not_known(file):
    done = mobj("export", file, "--by", "CPUID-1", "--metrics", "mem:sync")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["CPUID-1"], row["cost_mem"], row["cost_sync"]) for row in rows[:2]] == [
        ("", "50", ""), ("0", "30", "")]


def test_every_answer_says_that_a_file_is_incomplete(file):
    with sqlite3.connect(file) as database:
        database.execute("DELETE FROM facts WHERE name = 'complete'")
    database.close()
    for verb, *rest in (("report", "--by", "CPU"), ("report", "--calltree"), ("export",),
                        ("report", "--timeline"), ("sql", "SELECT 1")):
        done = mobj(verb, file, *rest)
        assert "is incomplete" in done.stdout + done.stderr, rest


def test_a_view_says_how_to_record_a_missing_metric(file):
    notes = mobj_json("report", file, "--calltree", "--metrics", "sync")["notes"]
    assert notes == ["sync was not recorded: record with --sync."]


def test_compare_names_the_file_that_lacks_a_counter(file):
    before = imported("kind,counter_name,period\nKIND_COUNTER,misses,5\n", "before.mobj")
    done = mobj("compare", before, file, "--by", "CPU", status=2)
    assert f"{file}: there is no metric 'misses'" in done.stderr


def test_a_key_past_the_address_space_has_no_label(file):
    assert mobj_json("sql", file, "SELECT label('VA_Line', -1)")["rows"] == [[None]]


def test_a_computed_column_is_refused(file):
    database = sqlite3.connect(file)
    database.executescript("DROP TABLE regions; CREATE TABLE regions(id INTEGER PRIMARY KEY, kind,"
                           "name AS (hex(zeroblob(30000000))), checksum)")
    database.close()
    assert "not as mobj makes it" in mobj("info", file, status=1).stderr


def test_import_does_not_misread_in_silence():
    done = mobj("import", "-", "-o", "a.mobj", input="addr,counter_name\n1,keys\n", status=1)
    assert "line 2, column 2 (counter_name): 'keys' is a name that mobj uses" in done.stderr
    done = mobj("import", "-", "-o", "b.mobj", input="addr,tid\n1,2\naddr,tid,cpu\n3,4,5\n")
    assert "took line 3 as the header" in done.stderr and "line 1 names columns" in done.stderr


def test_several_files_are_told_apart(file):
    shutil.copy(file, "second.mobj")
    table = mobj_json("report", file, "second.mobj", "--by", "Experiment", "--metrics", "threads")
    assert [(row["keys"], row["threads"]) for row in table["rows"]] == [(["1"], 2), (["2"], 2)]
    assert table["total"]["threads"] == 4


def test_the_newest_file_is_the_default(file):
    imported("addr\n1\n", "old.mobj")
    os.utime("old.mobj", (0, 0))
    info = mobj_json("info")
    assert info["experiments"][0]["file"] == file
    assert (info["samples"], info["with_vaddr"], info["origins"]) == (5, 4, {"IMPORTED": 4})


def test_a_file_opens_from_a_read_only_folder(file):
    os.mkdir("shelf")
    os.chmod(shutil.copy(file, "shelf"), 0o444)
    os.chmod("shelf", 0o555)
    assert "Samples" in as_ordinary_user(open_build() / "mobj", "info", f"shelf/{file}").stdout


def test_lost_output_is_a_failure(file):
    done = run("sh", "-c", f"{MOBJ} report {file} --by Vaddr >/dev/full", status=1)
    assert "cannot write the output" in done.stderr
