"""`mobj import` of CSV, and `mobj export`, which must import back to the same numbers."""
import csv
import io
import os
from pathlib import Path

import pytest
from harness import imported, mobj, mobj_json, recording, report, shared

CLEAN = """time,addr,phys_addr,cpu,tid,pid,ip,latency,op,size
2.5,0xffff800000001000,4096,0,11,10,0x400000,50,load,8
1,4104,,1,12,10,4194308,30,store,4
0.25,0x1008,0x1008,1,12,10,0x400004,,atomic,4
"""
EVERYTHING = ("SELECT TSTAMP, hex64(VADDR), PADDR, CPUID, TID, PID, THRID, PC, WEIGHT, IS_LOAD,"
              " IS_STORE, IS_ATOMIC, SIZE FROM events ORDER BY 1")
EXPECTED = [
    [250000000, "0x1008", 4104, 1, 12, 10, 1, 4194308, None, 1, 1, 1, 4],
    [1000000000, "0x1008", None, 1, 12, 10, 1, 4194308, 30, 0, 1, 0, 4],
    [2500000000, "0xffff800000001000", 4096, 0, 11, 10, 2, 4194304, 50, 1, 0, 0, 8],
]


def each_row(change, text=CLEAN):
    return "".join(change(line.split(",")) + "\n" for line in text.splitlines())


AS_SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr alone": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quotes": "\ufeff" + each_row(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "spaces": each_row(lambda cells: " " + "\u00a0, ".join(cells) + " "),
    "titles": 'Run of the 3" disk, final\ntime,12:00\n,,,\n\n' + CLEAN,
    "blank rows and comments": CLEAN.replace("\n", "\n\n,,,,,,,,,\n# note, to self\n"),
    "upper case, reordered": each_row(lambda cells: ",".join(reversed(cells)).upper()),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "a free-text column": each_row(lambda cells: ",".join(['"a, ""b""\nc"', *cells])),
    "joined files": CLEAN.replace("\n1,", "\n\ufeff" + CLEAN.split("\n")[0] + "\n1,"),
    "a data frame's floats": CLEAN.replace(",4096,", ",4096.0,").replace("0.25", "2.5e-01"),
    "thousands": CLEAN.replace("4194308", '"4,194,308"'),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.replace(",", "\u202f,").encode("utf-16-be"),
    "a character across blocks": ("#" + " " * 32765 + "\U0001f600\n" + CLEAN).encode("utf-16"),
    "windows-1252": CLEAN.replace(",", "\u00a0,").encode("cp1252"),
    "windows-1252 late": (CLEAN.replace("\n", "\n" * 70000, 1)[:-1] + "\u00a0\n").encode("cp1252"),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_files_as_people_save_them(name):
    saved = AS_SAVED[name]
    Path("in.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    mobj("import", "in.csv", "-o", "run.mobj")
    assert mobj_json("sql", "run.mobj", EVERYTHING)["rows"] == EXPECTED


@pytest.mark.parametrize("text, message", [
    ("tid,addr\n1,2\n1,1.4E+14\n", "line 3, column 2 (addr): '1.4E+14' has lost digits"),
    ("tid;addr\n1;1,4E+14\n", "line 2, column 2 (addr): '1,4E+14' has lost digits"),
    ("addr\n18446744073709551615.0\n", "has lost digits"),
    ("time,addr\n1.7E+18,1\n", "line 2, column 1 (time): '1.7E+18' has lost digits"),
    ("addr\n18446744073709551616\n", "does not fit in 64 bits"),
    ("addr\n0x10000000000000000\n", "does not fit in 64 bits"),
    ("addr\n7ffd12\n", "not a whole number"),
    ("addr\n-1\n", "not a whole number"),
    ("addr,tid\n#N/A,1\n", "not a whole number"),
    ("time,addr\nNaN,8\n", "not a time"),
    ("addr\n#REF!\n", "not a whole number"),
    ("addr;tid\n4.096;1\n", "not a whole number"),
    ("addr,op\n1,fetch\n", "load, store or atomic"),
    ("addr,tid,cpu\n1,2,3\n1,2", "line 3: the row has 2 cells"),
    ("addr,tid\n1,2,3\n", "line 2: the row has 3 cells"),
    ('addr,tid\n1,"2\n', "never closed"),
    ('addr,tid\n1,"2"3\n', "follows a closing quote"),
    ("ip,virtpc\n1,2\n", "both give pc"),
    ("1,2,3\n4,5,6\n", "no header row"),
    ("", "is empty"),
    ("\x1f\x8b\x08\0\0\0\0\0", "neither a perf.data nor text"),
    pytest.param("addr\n" + "1" * 3000000, "limit of 1 MiB", id="long row"),
    pytest.param("addr\n" + "," * 5000, "limit of 4096", id="wide row"),
    pytest.param("time\n" + "7\n" * 1200000 + "7.5\n", "were read as ns", id="late fraction"),
    pytest.param("asid\n" + "1\n" * 400000 + "0\n" + "1\n" * 400000 + "x\n", "line 400002: ASID",
                 id="the first of two errors"),
    ("asid\n0\nx\n", "line 2: ASID"),
])
def test_a_bad_file_is_refused_and_leaves_nothing(text, message):
    assert message in mobj("import", "-", "-o", "run.mobj", input=text, status=1).stderr
    assert os.listdir() == []


def test_times_whose_fractions_are_all_zero_get_a_warning():
    done = mobj("import", "-", "-o", "run.mobj", input="time\n100.0\n200.0\n")
    assert "read as seconds" in done.stderr


@pytest.mark.parametrize("written, nanoseconds", [
    ("1.25E+00", 1250000000), ("1.2345678912e1", 12345678912), ("2.5e-05", 25000), ("5E-9", 5),
    ("1.25E+02", 125), (".5", 500000000), ("7.", 7000000000), ("1.5e-99999999999", 0)])
def test_times_in_scientific_notation(written, nanoseconds):
    file = imported(f"time,addr\n{written},1\n")
    assert mobj_json("sql", file, "SELECT TSTAMP FROM events")["rows"] == [[nanoseconds]]


@pytest.mark.parametrize("text, is_doubted", [
    ("addr\n1\n00401000\n", True), ("tid,ip\n1,0000000000401000\n", True),
    ('addr\n"00401000"\n', True), ("addr\n 00401000 \n", True),
    ("addr,tid\n0,007\n0x00401000,010\n00000008,1\n", False)])
def test_an_address_padded_with_zeros_gets_a_warning(text, is_doubted):
    Path("run.mobj").write_text("replaced by -f")
    done = mobj("import", "-", "-f", "-o", "run.mobj", input=text)
    assert ("401000 is ambiguous" in done.stderr) == is_doubted
    assert ("401000 is ambiguous" in mobj("info", "run.mobj").stdout) == is_doubted


def test_nothing_is_overwritten_without_force_or_by_a_failure():
    before = Path(imported(CLEAN)).read_bytes()
    assert "--force" in mobj("import", "-", "-o", "run.mobj", input="addr\n1\n", status=1).stderr
    mobj("import", "-", "-o", "run.mobj", "--force", input="addr\nx\n", status=1)
    mobj("import", "run.mobj", "-o", "run.mobj", "--force", status=2)
    assert Path("run.mobj").read_bytes() == before


def test_numbers_of_every_length_keep_their_values():
    digits = "1234567890987654321"
    numbers = [text for length in range(1, 20) for text in (digits[:length], "9" * length)]
    numbers += ["0", "0" * 25 + "7", str(2**64 - 1)]
    file = imported("time,addr\n" + "".join(f"{n},{text}\n" for n, text in enumerate(numbers)))
    rows = mobj_json("sql", file, "SELECT hex64(VADDR) FROM events ORDER BY TSTAMP")["rows"]
    assert rows == [[hex(int(text))] for text in numbers]


def test_rows_that_cross_buffers_and_chunks():
    rows = 200000
    file = imported("addr,note,weight\r\n" + "".join(f'{i},"x\r\n",{i}\r\n' for i in range(rows)))
    total = report(file, "Vaddr", "--and", "VADDR == WEIGHT", "--metrics", "samples,weight")
    assert total["total"] == {"samples": rows, "weight": rows * (rows - 1) // 2}


def test_a_mitos_file_has_its_known_counts():
    done = mobj("import", shared("recordings/text-mitos-heat.csv"), "-o", "run.mobj")
    assert done.stderr.count("skipped") == 1
    table = report("run.mobj", "Thread", "--and", "KNOWN(VADDR)", "--metrics", "samples,mem")
    assert table["total"] == {"samples": 7062, "mem": 231511}


@pytest.mark.parametrize("name, options", [("false_sharing", ()), ("global_lock", ("--sync",))])
def test_an_export_imports_back_to_the_same_numbers(name, options):
    original = recording(name, options=options)
    late = ("--and", "TSTAMP > 100ms")
    again = imported(mobj("export", original, "--format", "csv", "--by", "CPU,Vaddr", *late).stdout)
    metrics = ",".join(mobj_json("info", again)["metrics"])
    assert {"mem", "cpu", "samples", "threads"} <= set(metrics.split(","))
    for by in ("Vaddr,Paddr", "Thread,THRID,Process,ASID", "Core,Milliseconds", "Access,Origin",
               "Lock,WaitKind,Kind", "ATSTAMP", "PC,Reason"):
        tables = [report(file, by, "--limit", 0, "--metrics", metrics, *late)
                  for file in (original, again)]
        for table in tables:
            del table["notes"]
            for row in table["rows"]:
                del row["labels"]
        assert tables[0] == tables[1], by


def test_exported_objects_and_costs_agree_with_report():
    file = recording("false_sharing")
    text = mobj("export", file, "--by", "Function,CPU,Vaddr", "--metrics", "mem").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len({name.lower() for name in rows[0]}) == text.split("\n")[0].count(",") + 1
    top = report(file, "Function", "--metrics", "mem")["rows"][0]
    assert top["labels"] == ["count_in_array"]
    assert top["mem"] == sum(int(row["cost_mem"]) for row in rows
                             if row["Function_label"] == "count_in_array")


def test_every_object_exports_with_its_label_if_it_has_any():
    file = recording("false_sharing")
    names = [item["name"] for item in mobj_json("objects", file)["objects"]] + ["VADDR%7+TID"]
    header = mobj("export", file, "--by", ",".join(names)).stdout.split("\n")[0].split(",")
    assert {"L1_Set", "Seconds", "VADDR%7+TID", "Function_label", "Vaddr_label"} < set(header)
    assert not {"L1_Set_label", "Seconds_label"} & set(header)


def test_labels_of_addresses_and_threads_are_those_of_report_and_come_last():
    file = recording("false_sharing")
    text = mobj("export", file, "--by", "Vaddr,Thread,Field", "--metrics", "mem").stdout
    assert text.split("\n")[0].endswith(
        ",Vaddr_key,Thread,Field,Field_label,cost_mem,Vaddr_label,Thread_label")
    exported = {(row["Vaddr_label"], row["Thread_label"])
                for row in csv.DictReader(io.StringIO(text))}
    table = report(file, "Vaddr,Thread", "--metrics", "events", "--limit", 0)
    assert exported == {tuple(label or "" for label in row["labels"]) for row in table["rows"]}


def test_folded_stacks_add_up():
    file = recording("false_sharing")
    lines = [line.rsplit(" ", 1) for line in
             mobj("export", file, "--format", "folded").stdout.splitlines()]
    assert sum(int(value) for _, value in lines) == report(file, "Function")["total"]["cpu"]
    assert max(lines, key=lambda line: int(line[1]))[0].endswith(";count_in_array")
