"""--callers, --calltree, --source, --disasm and --layout."""
import shutil
from pathlib import Path

import pytest

from harness import ROOT, mobj, mobj_json, program, record, recording, report, run, tool


def locks():
    return recording("global_lock", options=("--sync=all",))


def test_callers_and_callees_add_up_to_the_inclusive_cost():
    view = mobj_json("report", locks(), "--callers", "lock_global", "--metrics", "cpu,sync",
                     "--limit", 0)
    rows = report(locks(), "Function", "--metrics", "i.cpu,i.sync", "--limit", 0)["rows"]
    (row,) = [row for row in rows if row["labels"] == ["lock_global"]]
    assert [caller["name"] for caller in view["callers"]] == ["run_worker"]
    assert view["callees"][0]["name"] == "work"
    for metric in ("cpu", "sync"):
        callees = sum(callee["attributed"][metric] for callee in view["callees"])
        assert 0 < view["inclusive"][metric] == row[f"i.{metric}"]
        assert view["inclusive"][metric] == view["callers"][0]["attributed"][metric]
        assert view["inclusive"][metric] == view["exclusive"][metric] + callees


def test_the_call_tree_adds_up_and_obeys_the_filter_and_the_limit():
    arguments = ("report", locks(), "--calltree", "--and", 'FNAME("lock_local") SOME IN STACK')
    tree = mobj_json(*arguments, "--limit", 0)
    nodes = tree["nodes"]
    assert "lock_global" not in [node["name"] for node in nodes]
    assert nodes[0]["inclusive"] == tree["total"] and tree["total"]["cpu"] > 0
    for index, node in enumerate(nodes):
        children = [child for child in nodes if child["parent"] == index]
        assert all(child["depth"] == node["depth"] + 1 for child in children)
        assert node["inclusive"]["cpu"] == node["exclusive"]["cpu"] + sum(
            child["inclusive"]["cpu"] for child in children)
    cut = mobj_json(*arguments, "--limit", 3)
    assert len(cut["nodes"]) == 4 and cut["hidden"] == len(nodes) - 4


def costliest_line(view, metric):
    lines = [line for part in view["parts"] for line in part["lines"]]
    return max(lines, key=lambda line: line["inclusive"][metric])


def test_source_and_code_put_the_wait_on_the_lock_call():
    source = mobj_json("report", locks(), "--source", "lock_global")
    lines = source["parts"][0]["lines"]
    assert "lock_global(" in lines[0]["text"] and lines[-1]["text"] == "}"
    waiting = costliest_line(source, "sync")
    assert "pthread_mutex_lock(&global_mutex)" in waiting["text"]
    assert "work()" in costliest_line(source, "cpu")["text"]
    call = costliest_line(mobj_json("report", locks(), "--disasm", "lock_global"), "sync")
    assert call["text"].split()[0] in ("call", "bl")
    assert call["source"] == f"global_lock.c:{waiting['line']}"


def test_changed_source_and_code_are_shown_only_from_an_archive():
    for name in ("false_sharing.c", "sample.h"):
        shutil.copy(ROOT / "samples" / name, ".")
    build = (tool("gcc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "false_sharing.c", "-o", "app")
    run(*build)
    record("./app", "--seconds", 0.3, output="plain.mobj")
    record("./app", "--seconds", 0.3, output="kept.mobj", options=["--archive"])
    source = Path("false_sharing.c")
    source.write_text(source.read_text().replace("array[index]++", "array[index] ^= 5"))
    run(*build)
    for view, kept in (("--source", "array[index]++"), ("--disasm", "add")):
        assert kept in mobj("report", "kept.mobj", view, "count_in_array").stdout
        plain = mobj_json("report", "plain.mobj", view, "count_in_array")
        assert plain["notes"] and costliest_line(plain, "cpu")["inclusive"]["cpu"] > 0
        assert all(line["text"] is None for line in plain["parts"][0]["lines"])


@pytest.mark.parametrize("flag, call", [("-fplt", "<puts@plt>"), ("-fno-plt", "<puts@got>")])
def test_disassembly_names_calls_and_variables(flag, call):
    Path("work.c").write_text("""#include <stdio.h>
        volatile long counts[4];
        __attribute__((noinline)) void finish(void) { counts[0]++; }
        int main(void) {
            while (counts[1]++ < 50000000) {}
            finish();
            return puts("") < 0;
        }""")
    run(tool("gcc"), "-O1", "-fno-section-anchors", flag, "work.c", "-o", "work")
    record("./work")
    listing = mobj("report", "run.mobj", "--disasm", "main").stdout
    assert call in listing and "<finish>" in listing and "<counts" in listing


def test_layout_has_holes_lines_and_each_fields_use():
    record(program("layout.c"))
    view = mobj_json("report", "run.mobj", "--layout", "stats")
    assert [(field["name"], field["depth"], field["offset"], field["size"], field["line"])
            for field in view["fields"]] == [
        ("stats", 0, 0, 128, 0), ("kind", 1, 0, 1, 0), (None, 1, 1, 7, 0), ("pairs", 1, 8, 64, 0),
        ("hits", 2, 8, 8, 0), ("misses", 2, 16, 8, 0), ("late", 1, 72, 8, 1), (None, 1, 80, 48, 1)]
    fields = {field["name"]: field for field in view["fields"]}
    assert fields["misses"]["writes"] > 0 and fields["misses"]["threads"] == 2
    assert fields["late"]["threads"] == 1 and fields["hits"]["cost"]["mem"] == 0
    assert fields["stats"]["cost"]["mem"] == sum(
        fields[name]["cost"]["mem"] for name in ("misses", "late"))
    nested = mobj_json("report", "run.mobj", "--layout", "struct pair")["fields"]
    assert [field["cost"]["mem"] for field in nested[1:]] == [0, fields["misses"]["cost"]["mem"]]
    text = mobj("report", "run.mobj", "--layout", "stats").stdout
    assert "--- cache line 1 ---" in text and "<hole>" in text
    assert "did you mean 'stats'" in mobj("report", "--layout", "stast", status=2).stderr
