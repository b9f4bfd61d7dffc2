"""Importing perf.data files that the tests write: each part of the format, cut and damaged."""
import random
import re
import subprocess
from pathlib import Path

import pytest

from harness import MOBJ, mobj, mobj_json, report, run, tool
from perf_writer import (ADDR, CALLCHAIN, COMMON, GROUP_WITH_IDS, GUEST_MODE, HARDWARE, ID,
                         IDENTIFIER, MEMORY, MS, PERIOD, READ, ROUND, SOFTWARE, STORE, TWO_SOCKETS,
                         Event, a_bit_of_everything, as_file, as_pipe, compressed, ints, record,
                         words)

LOADS = Event()
CYCLES = Event("cycles:u", HARDWARE, 0, COMMON | PERIOD, id=2)
THREE = [LOADS.sample(time, 0x1000 + 64 * time, weight=10 * time) for time in (1, 2, 3)]
both_forms = pytest.mark.parametrize("form", [as_file, as_pipe])


def load(data, status=0):
    Path("in.data").write_bytes(data)
    return mobj("import", "in.data", "-o", "out.mobj", "--force", status=status, timeout=30)


def totals(metrics, *options):
    return report("out.mobj", "Process", "--metrics", metrics, *options)["total"]


def cells(by, metric="samples", column="keys"):
    rows = report("out.mobj", by, "--metrics", metric, "--limit", 0)["rows"]
    return {tuple(row[column]): row[metric] for row in rows if row[metric]}


def facts():
    return mobj_json("info", "out.mobj")["experiments"][0]


@both_forms
@pytest.mark.parametrize("attr_size", [64, 96, 200])
def test_any_attr_size(form, attr_size):
    load(form([Event(attr_size=attr_size)], THREE))
    assert totals("samples,mem") == {"samples": 3, "mem": 60}


@both_forms
def test_stdin_and_reading_verbs(form):
    Path("in.data").write_bytes(form([LOADS], THREE))
    run("sh", "-c", 'cat in.data | "$0" import - -o out.mobj', MOBJ)
    direct = report("in.data", "VA_Line")
    assert direct["rows"] == report("out.mobj", "VA_Line")["rows"]
    assert (direct["groups"], direct["units"]["mem"]) == (3, "cycles")


@both_forms
@pytest.mark.parametrize("kind", [81, 83])
def test_records_may_straddle_compressed_ones(form, kind):
    first, *rest = compressed(b"".join(THREE), kind)
    assert "cut off" not in load(form([LOADS], [first, ROUND, *rest])).stderr
    assert totals("samples,mem") == {"samples": 3, "mem": 60}


def test_payloads_outside_their_records_are_skipped():
    decoy = THREE[0]
    done = load(as_pipe([LOADS], [
        record(66, ints(len(decoy), 0)), decoy, record(70, ints(4, 0)),
        record(71, words(len(decoy), 0, 0, 0, 0)), decoy, record(99, words(1)), *THREE]))
    assert totals("samples") == {"samples": 3}
    assert "Arm SPE" in done.stderr


def test_each_event_is_a_counter_and_a_fixed_period_does_not_scale_mem():
    loads = Event(period=1000)
    instructions = Event("instructions", HARDWARE, 1, COMMON, id=3, period=50)
    load(as_file([loads, CYCLES, instructions], [
        *THREE, CYCLES.sample(4, period=300), instructions.sample(5), instructions.sample(6)]))
    assert totals("samples,mem,mem_loads,cycles,instructions,cpi") == {
        "samples": 6, "mem": 60, "mem_loads": 3000, "cycles": 300, "instructions": 100, "cpi": 3}


def test_a_sample_scales_by_its_own_period_and_a_weightless_store_counts():
    event = Event(fields=MEMORY | PERIOD)
    load(as_file([event], [event.sample(1, 64, weight=10, period=7),
                           event.sample(2, 64, period=5, source=STORE)]))
    assert totals("mem,stores,weight") == {"mem": 75, "stores": 1, "weight": 10}


def test_faults_are_not_added_to_latencies():
    faults = Event("page-faults", SOFTWARE, 2, COMMON | ADDR, id=2)
    load(as_file([LOADS, faults], [*THREE, faults.sample(4, 0x9000)]))
    assert totals("mem,page_faults") == {"mem": 60, "page_faults": 1}
    assert cells("Vaddr", "page_faults") == {("0x9000",): 1}


def test_one_event_on_two_kinds_of_core_is_one_metric_but_two_events_are_two():
    events = [Event(name, HARDWARE, config, COMMON, id=index + 1, period=10**index)
              for index, (name, config) in enumerate([
                  ("cpu_core/cycles/", 4 << 32), ("cpu_atom/cycles/", 7 << 32), ("cycles:k", 0)])]
    load(as_file(events, [event.sample(1) for event in events]))
    assert totals("cycles,cycles_k") == {"cycles": 11, "cycles_k": 100}


def test_group_reads_charge_each_counter_with_its_increase():
    fields = COMMON & ~IDENTIFIER | ID | READ
    leader, member = (Event(name, HARDWARE, config, fields, config + 1, 99, GROUP_WITH_IDS)
                      for config, name in enumerate(["cycles", "instructions"]))
    load(as_file([leader, member], [
        leader.sample(1, ip=0x10, readings=[(leader, 100), (member, 50)]),
        leader.sample(2, ip=0x20, readings=[(leader, 370), (member, 60)])]))
    assert totals("samples") == {"samples": 2}
    assert cells("PC+0", "cpi") == {("0x10",): 2, ("0x20",): 27}


def test_records_are_replayed_in_order_of_time():
    load(as_file([LOADS], [
        LOADS.comm(None, "before"), LOADS.sample(30, 0x7000), LOADS.sample(10, 0x7000), ROUND,
        LOADS.comm(20, "after", is_exec=True), LOADS.mmap(21, 0x7000, 0x1000, "[heap]"), ROUND]))
    assert len(cells("ASID")) == 2
    regions = cells("TSTAMP,Region", column="labels")
    assert sorted("heap" in str(region) for _, region in regions) == [False, True]
    assert cells("TSTAMP") == {("0",): 1, ("20",): 1}


def test_a_guests_addresses_get_none_of_the_hosts_names():
    load(as_file([LOADS], [LOADS.mmap(1, 0x7000, 0x1000, "[heap]"),
                           LOADS.sample(2, 0x7000, mode=GUEST_MODE)]))
    assert cells("Region") == {(None,): 1}


def test_call_chains_become_stacks():
    event = Event(fields=MEMORY | CALLCHAIN)
    load(as_file([event], [
        event.mmap(1, 0x1000, 0x1000, "/no/leaf.so", is_code=True),
        event.mmap(1, 0x2000, 0x1000, "/no/caller.so", is_code=True),
        event.sample(2, 64, ip=0x1010, chain=[2**64 - 512, 0x1010, 0x2020])]))
    assert totals("samples", "--filter", 'FNAME("caller.*") SOME IN STACK') == {"samples": 1}
    assert totals("samples", "--filter", 'LEAF IN FNAME("leaf.*")') == {"samples": 1}


@both_forms
def test_topology(form):
    load(form([LOADS], [LOADS.sample(1, 64, cpu=cpu) for cpu in range(4)], TWO_SOCKETS))
    assert set(cells("CPU,Core,Socket,Node")) == {
        ("0", "0", "0", "0"), ("1", "0", "0", "0"), ("2", "1", "1", "0"), ("3", "2", "1", "5")}
    assert facts()["caches"] == [
        {"level": 1, "size": 48 << 10, "line_size": 64, "ways": 12, "sets": 64}]


def test_switches_become_time_off_the_cpu():
    load(as_file([LOADS], [
        LOADS.switch(0, True), LOADS.switch(250 * MS, False), LOADS.switch(300 * MS, True, True),
        LOADS.switch(307 * MS, False), LOADS.switch(400 * MS, True),
        LOADS.sample(410 * MS, 64, pid=7)]))
    assert totals("blocked,preempted") == {"blocked": 260 * MS, "preempted": 7 * MS}


def test_an_absurd_interval_does_not_fill_the_disk():
    done = load(as_file([LOADS], [LOADS.switch(0, True), LOADS.switch(3 * 10**16, False)]))
    assert "too long to store" in done.stderr


def test_lost_records_are_counted_once():
    final_count = LOADS.side(13, words(5), None)
    done = load(as_file([LOADS], [*THREE, LOADS.lost(4, 5), LOADS.side(13, words(2), 5),
                                  final_count]))
    assert facts()["lost"] == 7 and "lost 7 records" in done.stderr


def test_a_file_without_addresses_says_how_to_get_them():
    assert "perf mem record" in load(as_file([CYCLES], [CYCLES.sample(1)])).stderr
    done = mobj("report", "out.mobj", "--by", "VA_Line")
    assert "perf mem record" in done.stdout + done.stderr


@both_forms
def test_a_cut_off_file_gives_its_whole_records(form):
    data, size = form([LOADS], THREE), len(THREE[0])
    start = data.index(THREE[0])
    for length in (size + 1, 2 * size - 1, 2 * size + 8, 3 * size - 1):
        done = load(data[:start + length])
        assert f"cut off; read the whole records up to offset {start + length // size * size}" \
            in done.stderr
        assert totals("samples") == {"samples": length // size}
    assert "cut off" in load(data[:20], status=1).stderr


def test_a_file_that_perf_did_not_finish():
    data = bytearray(as_file([LOADS], THREE))
    assert "cut off after its last record" in load(data[:-1]).stderr
    data[48:56] = words(0)
    assert "did not finish" in load(data[:data.index(THREE[2]) + 9]).stderr
    assert totals("samples") == {"samples": 2}


@both_forms
@pytest.mark.parametrize("bad, cause", [
    (ints(9, 0), "smaller than its header"),
    (record(0x41414141), "no record has the type"),
    (record(9, words(1, 2)), "too short"),
    (Event(id=77).sample(1), "id, 77"),
    (LOADS.sample(10**18), "days after"),
    (record(81, b"not zstd"), "zstd says"),
    (record(83, words(2**60)), "longer than its record"),
    (compressed(record(81), 81)[0], "compressed record holds"),
    (record(80, words(11) + ints(2**31)), "command"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_damaged_record_is_an_error_with_its_offset(form, bad, cause):
    data = form([LOADS, CYCLES], [*THREE, bad, THREE[0]])
    offset = data.index(THREE[2]) + len(THREE[2])
    message = load(data, status=1).stderr
    assert f"in.data: damaged at offset {offset} " in message and cause in message
    assert sorted(path.name for path in Path().iterdir()) == ["in.data"]


@pytest.mark.parametrize("place, value, message", [
    (0, b"2ELIFREP", "big-endian"),
    (8, words(2**40), "offset 8 "),
    (16, words(0), "offset 24 "),
    (32, words(144 * 2**50), "offset 24 "),
    (48, words(2**64 - 1), "offset 40 "),
    (112 + 24, words(2**40), "unknown sample fields"),
    (112 + 136, words(2**61), "offset 240 "),
])
def test_a_damaged_header(place, value, message):
    data = bytearray(as_file([LOADS], THREE))
    data[place:place + 8] = value
    assert message in load(data, status=1).stderr


def test_a_compression_bomb_is_refused():
    unknown = record(99)
    bomb = subprocess.run([tool("zstd")], input=unknown * 3_000_000, capture_output=True).stdout
    assert "more records than" in load(as_pipe([LOADS], [record(81, bomb)]), status=1).stderr


def test_the_header_of_a_folder_is_refused_without_its_other_files():
    assert "--threads" in load(as_file([LOADS], [ROUND], {24: words(1)}), status=1).stderr


@both_forms
def test_random_damage_never_crashes(form):
    whole, chance = form(*a_bit_of_everything()), random.Random(5)
    for _ in range(40):
        data = bytearray(whole)
        for place in chance.sample(range(8, len(data)), 4):
            data[place] = chance.choice([0, 0xff, chance.randrange(256)])
        done = load(data, status=None)
        assert done.returncode == 0 or (done.returncode == 1 and re.search(r"offset \d+|--threads",
                                                                           done.stderr))
