"""Real recordings, imported and live, against `perf script` and what the program says of itself."""
import csv
import functools
import os
import re
from collections import Counter

import pytest

from harness import (MOBJ, SHARED, as_ordinary_user, mobj, mobj_json, need, need_perf_events,
                     needs_root, open_build, program, record, report, run, sample, shared, tool,
                     why_not_offered)

PAGES, WRITES = 64, 200
PAGE_SIZE = os.sysconf("SC_PAGESIZE")
MANIFEST = SHARED / "recordings/MANIFEST.tsv"
NO_PID = 2**32 - 1


def recordings():
    if not MANIFEST.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="MOBJ_SHARED has no recordings"))]
    rows = csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t")
    return [pytest.param(row, id=row["file"]) for row in rows if row["file"].endswith(".data")]


def rows_of(file, by, where, metrics="samples"):
    """The values of each event that passes the filter; an unknown one is 0."""
    table = report(file, by, "--filter", where, "--metrics", metrics, "--limit", 0)
    return [(tuple(int(key or "0", 0) for key in row["keys"]), row["samples"])
            for row in table["rows"]]


def perf_script(data, fields):
    """Lines of a pid, a tid and a time, and then the other fields as perf prints them."""
    done = run(tool("perf"), "script", "-f", "-G", "--no-itrace", "--ns", "-i", data,
               "-F", "pid,tid,time," + fields, status=None)
    found = re.findall(r"^ *(-?\d+)/(-?\d+) +(\d+)\.(\d{9}):(.*)$", done.stdout, re.MULTILINE)
    return [(int(pid) & NO_PID, int(tid) & NO_PID, int(seconds + nanoseconds), rest.split())
            for pid, tid, seconds, nanoseconds, rest in found]


def assert_events_agree(data, experiment):
    theirs = {(pid, tid, time, int(ip, 16), int(period)): event
              for pid, tid, time, (period, event, ip) in perf_script(data, "period,event,ip")}
    if not theirs:
        pytest.skip("this perf cannot read the file")
    metrics = ",".join(mobj_json("info", experiment)["metrics"])
    ours = {keys[:-1]: keys[-1] for keys, _ in
            rows_of(experiment, "PID,TID,ATSTAMP,PC,PERIOD,COUNTER", "KNOWN(COUNTER)", metrics)}
    assert ours.keys() == theirs.keys()
    pairs = {(theirs[key], ours[key]) for key in ours}
    assert len(pairs) == len(set(theirs.values())) == len(set(ours.values()))


def assert_field_agrees(data, experiment, field, token, base):
    theirs = Counter((tid, time, int(rest[0], base))
                     for _, tid, time, rest in perf_script(data, field))
    assert theirs
    assert dict(rows_of(experiment, f"TID,ATSTAMP,{token}", "KIND != KIND_READING")) == theirs


def assert_programs_agree(data, experiment):
    """Each sample that perf places in a program or library is in the same one here."""
    theirs = {(tid, time): os.path.basename(rest[1].strip("()"))
              for _, tid, time, rest in perf_script(data, "ip,dso")
              if rest[1].startswith("(/") and not rest[1].startswith(("(/tmp/perf-", "(//"))}
    table = report(experiment, "TID,ATSTAMP,LoadObject", "--metrics", "samples", "--limit", 0)
    ours = {tuple(int(key, 0) for key in row["keys"][:2]): row["labels"][2]
            for row in table["rows"]}
    assert {key: ours[key] for key in theirs} == theirs


@pytest.mark.parametrize("listed", recordings())
def test_shared_recording(listed):
    data = shared("recordings/" + listed["file"])
    assert "cut off" not in mobj("import", data, "-o", "out.mobj").stderr
    info = mobj_json("info", "out.mobj")
    assert (info["samples"], info["with_vaddr"]) == (int(listed["samples"]),
                                                     int(listed["with_address"]))
    if listed["total_weight"]:
        total = report("out.mobj", "VA_Line", "--metrics", "mem,weight")["total"]
        assert total["mem"] == total["weight"] == int(listed["total_weight"])
    assert_events_agree(data, "out.mobj")
    assert_programs_agree(data, "out.mobj")


def test_pebs_fields_agree_with_perf_script():
    data = shared("recordings/mem-skx-weight_struct.data")
    mobj("import", data, "-o", "out.mobj")
    for field, token, base in [("addr", "VADDR", 16), ("weight", "WEIGHT", 10),
                               ("data_src", "MEM_SRC", 16)]:
        assert_field_agrees(data, "out.mobj", field, token, base)
    lines = [" ".join(rest) for *_, rest in perf_script(data, "data_src")]
    for pattern, where in [("LVL L1 ", "MEM_LEVEL == LEVEL_L1"), ("LCK Yes", "IS_ATOMIC"),
                           ("LVL L3 ", "MEM_LEVEL == LEVEL_L3"), ("TLB L2 miss", "IS_TLB_MISS")]:
        total = report("out.mobj", "Process", "--filter", where, "--metrics", "samples")["total"]
        assert total["samples"] == sum(pattern in line for line in lines) > 0


@pytest.mark.parametrize("name", ["fmt-armv7-3.4", "fmt-i686-3.4", "fmt-lost-samples-4.4",
                                  "fmt-simpleperf-group-read"])
def test_cpi(name):
    data, sums = shared(f"recordings/{name}.data"), Counter()
    for *_, (period, event) in perf_script(data, "period,event"):
        sums[event.split(":")[0]] += int(period)
    total = report(data, "Thread", "--metrics", "cycles,instructions,cpi")["total"]
    assert total == {"cycles": sums["cycles"], "instructions": sums["instructions"],
                     "cpi": pytest.approx(sums["cycles"] / sums["instructions"], rel=1e-3)}


def subject():
    return program("touch_and_watch.c", "-no-pie", "-fno-omit-frame-pointer")


@functools.cache
def watchpoint():
    return f"mem:{int(run(subject()).stdout.split()[1]):#x}/8:w"


def perf_record(*options):
    done = run(tool("perf"), "record", "-N", "--no-bpf-event", "-o", "perf.data", *options,
               subject(), status=None)
    if done.returncode:
        pytest.skip(f"perf cannot record this here: {done.stderr[:200]}")
    mobj("import", "perf.data", "-o", "run.mobj")
    return done


def top_label(by, *options):
    return report("run.mobj", by, *options)["rows"][0]["labels"][0]


def assert_each_page_faulted_once(done, metric):
    pages = int(done.stdout.split()[0])
    inside = f"VADDR IN ({pages}..{pages + PAGES * PAGE_SIZE - 1})"
    table = report("run.mobj", "Vaddr", "--filter", inside, "--metrics", metric, "--limit", 0)
    assert {int(row["keys"][0], 0): row[metric] for row in table["rows"]} == {
        pages + page * PAGE_SIZE + page: 1 for page in range(PAGES)}
    assert top_label("Function", "--metrics", metric, "--filter",
                     inside + ' && FNAME("main") SOME IN STACK').startswith("touch_pages")


def assert_each_write_was_seen(done):
    _, address, physical = map(int, done.stdout.split())
    writes = dict(rows_of("run.mobj", "VADDR,PADDR,IS_STORE",
                          'ORIGIN == HARDWARE && LEAF IN FNAME("write_watched.*")'))
    assert sum(writes.values()) == WRITES and {keys[0] for keys in writes} == {address}
    # Arm traps before the first write, when the page is still the file's.
    assert writes[address, physical, 1] >= WRITES - 1
    assert top_label("DataObject") == "watched"


@pytest.mark.parametrize("options", [["--call-graph", "dwarf,1024"], ["-g", "-z"]], ids=" ".join)
def test_page_faults_recorded_by_perf(options):
    done = perf_record("-e", "page-faults:u", "-c", 1, "-d", *options)
    assert_events_agree("perf.data", "run.mobj")
    assert_field_agrees("perf.data", "run.mobj", "addr", "VADDR", 16)
    pages = int(done.stdout.split()[0])
    assert top_label("Function", "--filter", f"VADDR == {pages}").startswith("touch_pages")
    if "-g" not in options:
        assert_each_page_faulted_once(done, "mem")


@needs_root
def test_watchpoint_recorded_by_perf():
    done = perf_record("-e", watchpoint() + ":u", "-c", 1, "-d", "--phys-data")
    assert_events_agree("perf.data", "run.mobj")
    assert_field_agrees("perf.data", "run.mobj", "addr", "VADDR", 16)
    assert_field_agrees("perf.data", "run.mobj", "phys_addr", "PADDR", 16)
    assert_each_write_was_seen(done)


def test_perf_piped_into_mobj():
    perf_record("-e", "page-faults:u")
    run("sh", "-c", 'perf record -q -N --no-bpf-event -e page-faults:u -c 1 -d -o - "$1" | '
        'tee piped.data | "$0" import - -o piped.mobj', MOBJ, subject())
    assert_events_agree("piped.data", "piped.mobj")


def test_live_page_faults():
    need_perf_events()
    assert_each_page_faulted_once(record(subject(), options=["--event", "page-faults"]), "mem")
    assert report("run.mobj", "VA_Line")["units"]["mem"] == "samples"


def test_live_counter_of_page_faults():
    need_perf_events()
    done = record(subject(), options=["--source", "clock", "--counters", "faults=page-faults"])
    assert_each_page_faulted_once(done, "faults")
    assert report("run.mobj", "VA_Line", "--metrics", "mem")["units"]["mem"] == "ns"


def test_live_period():
    need_perf_events()
    record(subject(), options=["--event", "page-faults:period=8"])
    total = report("run.mobj", "Process", "--filter", "KIND == KIND_MEMORY",
                   "--metrics", "samples,page_faults")["total"]
    assert total["page_faults"] == 8 * total["samples"] and PAGES / 2 < total["page_faults"] < 500


def watch(runner, mobj_path):
    need("watchpoints", runner=runner)
    return runner(mobj_path, "record", "-o", "run.mobj", "--event", watchpoint(), subject())


def test_too_many_watchpoints():
    watch(run, MOBJ)
    events = ",".join(f"mem:{4096 + 8 * index}" for index in range(17))
    assert "17 watchpoints at once" in record("true", options=["--event", events], status=1).stderr


def test_a_counter_of_time_gets_derived_addresses():
    need_perf_events()
    record(sample("false_sharing"), "--seconds", 0.3,
           options=["--source", "clock", "--counters", "ticks=cpu-clock"])
    by_counter, by_clock = (report("run.mobj", "VA_Line", "--metrics", metric)["rows"][0]["keys"]
                            for metric in ("ticks", "mem"))
    assert by_counter == by_clock != [None]


def test_live_watchpoint_of_an_ordinary_user():
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) != 2:
        pytest.skip("needs perf_event_paranoid = 2")
    done = watch(as_ordinary_user, open_build() / "mobj")
    assert "without physical addresses" in done.stderr
    assert_each_write_was_seen(done)


def test_hardware_that_is_not_there_is_refused_before_the_program_runs():
    need_perf_events()
    if not why_not_offered("counters"):
        pytest.skip("this machine has a PMU")
    for options in (["--counters", "cycles"], ["--source", "hardware"]):
        done = record("echo", "ran", options=options, status=1)
        assert "no PMU" in done.stderr and not done.stdout
    assert "using the clock source" in record("true").stderr
