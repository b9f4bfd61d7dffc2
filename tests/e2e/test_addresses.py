"""Sampled addresses, against programs whose accesses are known."""
import re
from collections import Counter

import pytest

from harness import need_perf_events, needs_x86, program, record, report, run, tool

ARENA = range(0x2000000000, 0x2010000000)
DECOY = ARENA.start
NO_ACCESS = "0"  # the key of that reason
LOOPS = ["walk_list", "gather", "look_up", "update_fields", "interpret"]


def never_touched(claims):
    """Those of the (line, address) pairs that the program's source does not bear out."""
    text = "".join(f"{line} {address}\n" for line, address in claims)
    answer = run(program("known_accesses.c", "-DCHECK"), input=text).stdout
    return {tuple(map(int, line.split())) for line in answer.splitlines()}


def memory_rows(by):
    """Samples whose instruction could not be told count as memory time without an address."""
    rows = report("run.mobj", by + ",Reason", "--metrics", "cpu", "--limit", "0",
                  "--filter", "!IS_KERNEL")["rows"]
    return [row for row in rows if row["labels"][0] in LOOPS and row["keys"][-1] != NO_ACCESS]


def compilers_lines(built, instructions):
    """0 for an instruction that was made of several lines. mobj gives such a one a line nearby."""
    places = run(tool("addr2line"), "-e", built, *instructions).stdout.splitlines()
    return {instruction: int(re.search(r":(\d*)", place)[1] or 0)
            for instruction, place in zip(instructions, places)}


def tally_accesses(built):
    """CPU time by loop, the part with an address, that by line and address, and the decoy's."""
    total, placed, claims, decoy = Counter(), Counter(), Counter(), 0
    rows = memory_rows("Function,Instruction,Vaddr,Region")
    lines = compilers_lines(built, sorted({row["labels"][1] for row in rows}))
    for row in rows:
        loop, instruction, _, region, _ = row["labels"]
        total[loop] += row["cpu"]
        if row["keys"][2] is None:
            continue
        address = int(row["keys"][2], 0)
        placed[loop] += row["cpu"]
        decoy += row["cpu"] * (address == DECOY)
        if address in ARENA:
            claims[lines[instruction], address] += row["cpu"]
        else:
            assert "stack" in region or "known_accesses" in region, row  # locals and constants
    return total, placed, claims, decoy


@needs_x86  # where samples land has not been measured on Arm
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_known_accesses(compiler, level):
    need_perf_events()
    built = program("known_accesses.c", level, compiler=compiler)
    for seconds in 0.5, 3, 10:  # the decoy draws about 1%, but several times that in some moments
        record(built, seconds, options=["--source", "clock", "--rate", "2000"])
        total, placed, claims, decoy = tally_accesses(built)
        if decoy < 0.05 * total["gather"]:
            break
    wrong = sum(claims[claim] for claim in never_touched(claims))
    assert sorted(total) == sorted(LOOPS)
    for loop in LOOPS:  # a sample just after a jump through a table may have come either way
        assert placed[loop] >= (0.6 if loop == "interpret" else 0.9) * total[loop], (placed, total)
    assert wrong <= 0.01 * sum(claims.values())
    assert decoy < 0.05 * total["gather"]


def test_the_check_tells_near_misses_apart():
    wrong = {(line, ARENA.start + 4) for line in range(200)}
    decoys = {(line, DECOY) for line in range(1, 200)}
    assert len(never_touched(wrong | decoys)) == len(wrong | decoys) - 1


@needs_x86
def test_a_list_walk_is_resampled_without_breakpoints():
    record(program("known_accesses.c"), "1", options=["--source", "signal"])
    walk = {row["labels"][1]: row["cpu"] for row in memory_rows("Function,Origin")
            if row["labels"][0] == "walk_list"}
    assert walk["RESAMPLED"] >= 0.9 * sum(walk.values()) > 0


@pytest.mark.parametrize("source", ["clock", "signal"])
def test_thread_locals_and_spin_loops(source):
    if source == "clock":
        need_perf_events()
    done = record(program("thread_counters.c"), "0.6", options=["--source", source])
    counter, lock = (int(word, 0) for word in done.stdout.split())

    def samples_by_address(function, condition):
        rows = report("run.mobj", "Function,Vaddr", "--metrics", "samples", "--limit", "0",
                      "--filter", condition)["rows"]
        return {row["keys"][1] and int(row["keys"][1], 0): row["samples"]
                for row in rows if row["labels"][0] == function}

    assert list(samples_by_address("count", "ACCESS_KIND != ACCESS_NONE")) == [counter]
    assert not samples_by_address("count", "IS_SPIN")
    spinning = samples_by_address("wait_for_lock", "IS_SPIN")
    assert list(spinning) == [lock]
    assert spinning[lock] >= 0.8 * sum(samples_by_address("wait_for_lock", "1").values())
