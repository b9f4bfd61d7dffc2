"""Arm SPE traces that the tests write, against what perf makes of the same packets."""
import random
import re
from pathlib import Path

import pytest

from harness import mobj, mobj_json, report, run, tool
from perf_writer import MS, PID, ROUND, START
from spe_writer import (ATOMIC_ADD, FROM_DRAM, FROM_L1, FROM_L2, FROM_PEER, FROM_REMOTE,
                        FROM_SYSTEM_CACHE, L1_ACCESS, L1_REFILL, LOAD, OTHER_CORE, RETIRED, STORE,
                        TLB_ACCESS, TLB_WALK, TRACKING, operation, packet, piece, spe_file)

LEVELS = {"L1": FROM_L1, "L2": FROM_L2, "L3": FROM_SYSTEM_CACHE, "RAM": FROM_DRAM}


def load(data):
    Path("in.data").write_bytes(data)
    return mobj("import", "in.data", "-o", "out.mobj", "--force")


def samples(by, file="out.mobj"):
    rows = report(file, by, "--metrics", "samples", "--limit", 0)["rows"]
    return {tuple(row["keys"]): row["samples"] for row in rows if row["samples"]}


def random_trace():
    chance, pieces = random.Random(5), []
    for cpu in (0, 1):
        pieces.append(piece(b"".join(
            operation(MS + 4000 * step + 400 * cpu,
                      chance.choice([None, 0x7000 + 8 * chance.randrange(500), 2**64 - 64]),
                      pc=0x401000 + 4 * chance.randrange(99), kind=chance.choice([LOAD, STORE]),
                      latency=chance.randrange(1, 900), tid=PID + cpu,
                      source=chance.choice([*LEVELS.values(), FROM_PEER]))
            + bytes(chance.randrange(3)) for step in range(3000)), cpu))
    return spe_file([TRACKING.fork(1, PID, PID + 1), *pieces])


def perf(verb, *options):
    if not re.search(r"on .*HAVE_AUXTRACE", run(tool("perf"), "version", "--build-options").stdout):
        pytest.skip("this perf was built without AUX traces")
    return run("perf", verb, "-f", "-i", "in.data", *options).stdout


def perfs_samples():
    lines = perf("script", "--itrace=M", "--ns", "-F", "tid,time,ip,addr,weight")
    found = re.findall(r"^ *(\d+) +(\d+)\.(\d{9}): +(\w+) +(\d+) +(\w+)", lines, re.MULTILINE)
    return {(int(tid), int(seconds + rest), int(address, 16), int(weight), int(ip, 16))
            for tid, seconds, rest, address, weight, ip in found}


def test_every_operation_is_the_one_that_perf_reads():
    load(random_trace())
    ours = {tuple(int(key, 0) for key in keys) for keys in samples("TID,ATSTAMP,VADDR,WEIGHT,PC")}
    assert len(ours) > 3500 and ours == perfs_samples()


def test_levels_and_peers_are_those_of_perf_report():
    load(random_trace())
    lines = perf("report", "--itrace=M", "--mem-mode", "--stdio", "-n", "-t", ";",
                 "-s", "mem,snoop")
    theirs = {}
    for count, level, snoop in re.findall(r"^[ \d.]+%? *; *(\d+) *;(.*?);(.*)$", lines, re.M):
        name = next((name for name in LEVELS if name in level), "<Unknown>")
        key = name, "1" if "Peer" in snoop else "0"
        theirs[key] = theirs.get(key, 0) + int(count)
    rows = report("out.mobj", "Level,IS_HITM", "--metrics", "samples")["rows"]
    ours = {(row["labels"][0] or "<Unknown>", row["keys"][1]): row["samples"] for row in rows}
    assert ours == theirs and len(ours) == 6


def test_the_events_that_perf_makes_of_one_operation_count_once():
    load(random_trace())
    perf("inject", "-o", "made.data", "--itrace=ftM")
    made, ours = (report(file, "Experiment", "--metrics", "samples,mem,loads,stores")["total"]
                  for file in ("made.data", "out.mobj"))
    assert made == ours
    assert {"l1d_access", "tlb_access", "memory"} <= set(mobj_json("info", "made.data")["metrics"])


def test_without_context_packets_switches_tell_the_thread_even_of_a_late_piece():
    def switch_to(time, tid):
        return TRACKING.side(14, b"", time, 0, tid=tid)

    load(spe_file([TRACKING.fork(1, PID, 101), switch_to(MS, 101), ROUND, switch_to(3 * MS, PID),
                   ROUND, ROUND, piece(operation(2 * MS, 0x1000) + operation(4 * MS, 0x2000))]))
    assert samples("PID,TID,VADDR,ATSTAMP") == {("100", "101", "0x1000", str(START + 2 * MS)): 1,
                                                ("100", "100", "0x2000", str(START + 4 * MS)): 1}


@pytest.mark.parametrize("details, core, condition", [
    ({"kind": ATOMIC_ADD}, None, "IS_ATOMIC && IS_LOAD && IS_STORE"),
    ({"source": FROM_REMOTE}, None, "IS_REMOTE && IS_HITM"),
    ({"events": RETIRED | TLB_ACCESS | TLB_WALK}, None, "IS_TLB_MISS"),
    ({"physical": 1 << 63 | 0x80001000}, None, "PADDR == 0x80001000"),
    ({"pc": 0xffff800008001000}, None, "IS_KERNEL && PC == 0xffff800008001000"),
    ({"source": FROM_PEER, "events": L1_ACCESS | L1_REFILL}, OTHER_CORE,
     "!IS_HITM && MEM_LEVEL == LEVEL_L1_MISS"),
])
def test_each_detail_becomes_its_token(details, core, condition):
    tagged = 0x0b00_0000_0000_1000
    load(spe_file([piece(operation(MS, tagged, **details))], *filter(None, [core])))
    assert samples(f"VADDR == 0x1000 && {condition}") == {("1",): 1}


def test_peer_snoops_show_false_sharing():
    def operations(cpu):
        return b"".join(operation(MS + 20000 * step + 4000 * cpu, 0x7000 + 8 * cpu, tid=PID + cpu,
                                  latency=120, kind=STORE if step % 2 else LOAD, source=FROM_PEER)
                        for step in range(400))

    pieces = [piece(operations(cpu), cpu) for cpu in (0, 1)]
    load(spe_file([TRACKING.fork(1, PID, PID + 1), *pieces]))
    finding = mobj_json("diagnose", "out.mobj")["findings"][0]
    assert finding["kind"] == "false-sharing" and "HITM" in finding["summary"]


def test_unknown_packets_are_stepped_over_and_damage_costs_one_operation():
    wider_index, alignment = b"\x21" + packet(0x98, 777), b"\x21\x00\xff\xff"
    first, second, third = (operation(step * MS, 0x1000 * step) for step in (1, 2, 3))
    done = load(spe_file([piece(alignment + first[:-9] + wider_index + first[-9:]
                                + b"\xff" + second + third + first[:5])]))
    assert samples("VADDR,WEIGHT") == {("0x1000", "10"): 1, ("0x3000", "10"): 1}
    assert "1 bytes of the Arm SPE trace" in done.stderr
