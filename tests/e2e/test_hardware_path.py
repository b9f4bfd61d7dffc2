"""Events beside the clock. Page faults and written files stand in for PEBS and IBS."""
import json
import shutil
from pathlib import Path

import pytest

from harness import (MOBJ, as_ordinary_user, mobj, mobj_json, need, needs_two_cpus, open_build,
                     record, report, run, sample, tool)
from perf_writer import MEMORY, PERIOD, STORE, Event, as_file, string
from record_support import FILE, info, total

LOADS = Event(fields=MEMORY | PERIOD)
STORES = Event("cpu/mem-stores/P", config=0x82d0, fields=MEMORY | PERIOD, id=2)


def total_of(file, metrics, *options):
    return report(file, "Experiment", "--metrics", metrics, *options)["total"]


@needs_two_cpus
@pytest.mark.parametrize("name, kind", [("spin_counter", "spin"),
                                        ("false_sharing", "false-sharing"),
                                        ("column_walk", "stride")])
def test_findings_rest_on_the_clock_whatever_mem_counts(name, kind):
    need("clock")
    record(sample(name), "--seconds", 0.7, options=("--event", "page-faults"))
    assert kind in [finding["kind"] for finding in mobj_json("diagnose", FILE)["findings"]]
    assert info()["mem_unit"] == "samples" and total("mem") == total("page_faults") > 0
    assert total("mem", "KIND == KIND_CLOCK") == 0 < total("mem_time")


def test_intels_stores_are_not_added_to_its_tagged_loads():
    load = LOADS.sample(1, 0x1000, weight=50, period=10)
    store = STORES.sample(2, 0x2000, source=STORE, period=100000)
    Path("both.data").write_bytes(as_file([LOADS, STORES], [load, store]))
    Path("stores.data").write_bytes(as_file([STORES], [store]))
    assert total_of("both.data", "mem,stores,mem_stores") == {"mem": 500, "stores": 1,
                                                              "mem_stores": 100000}
    assert total_of("stores.data", "mem") == {"mem": 100000}


@pytest.mark.parametrize("processor, hitm", [("AuthenticAMD,25,1,1", None),
                                             ("AuthenticAMD,23,49,0", "0")])
def test_hitm_is_unknown_where_the_processor_never_tells_it(processor, hitm):
    ibs = Event("ibs_op//", type=11, config=0)
    local_cache = 2 | (0x2 | 0x40 | 0x400) << 5 | 1 << 19
    Path("in.data").write_bytes(as_file([ibs], [ibs.sample(1, 0x1000, source=local_cache)],
                                        {9: string(processor)}))
    assert report("in.data", "IS_HITM,IS_REMOTE")["rows"][0]["keys"] == [hitm, "0"]


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_a_folder_of_perf_record_threads_is_read(options):
    need("clock")
    made = run(tool("perf"), "record", "-q", "-N", "--threads", *options, "-e", "cpu-clock", "-o",
               "in.data", sample("false_sharing"), "--seconds", 0.3, status=None)
    if not Path("in.data/data.0").exists():
        pytest.skip(f"this perf cannot record so: {made.stderr[:80]}")
    theirs = run("perf", "script", "-f", "-i", "in.data", "-F", "tid").stdout.split()
    for name in ("in.data", "in.data/data"):
        table = report(name, "TID", "--metrics", "samples")
        assert {row["keys"][0]: row["samples"] for row in table["rows"]} == {
            tid: theirs.count(tid) for tid in theirs}
    assert "false_sharing" in report("in.data", "LoadObject")["rows"][0]["labels"][0]
    shutil.copy("in.data/data", "alone.data")
    assert "whole folder" in mobj("import", "alone.data", "-o", FILE, status=1).stderr


@pytest.mark.parametrize("as_user", [False, True])
def test_the_selftest_confirms_each_source(as_user):
    runner = as_ordinary_user if as_user else run
    need("clock", "agent", runner=runner)
    done = runner(open_build() / "mobj" if as_user else MOBJ, "doctor", "--selftest", "--format",
                  "json", status=None)
    results = {(result["source"], result["name"]): result["outcome"]
               for result in json.loads(done.stdout)["selftest"] if result["source"] != "hardware"}
    assert "wrong" not in results.values(), done.stdout
    for source in ("clock", "signal"):
        assert results[source, "shared-words"] == results[source, "callers"] == "right"
        assert results[source, "hitm"] == "not given"
