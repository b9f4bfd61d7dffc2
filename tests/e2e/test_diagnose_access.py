"""Slow access in one thread: the rules on made-up samples, and then on recorded programs."""
import itertools
import random
import re
import sys
from pathlib import Path

import pytest

from diagnose_support import MS, diagnosis, findings, first, kinds, made_up
from harness import (SANITIZED, as_ordinary_user, mobj, mobj_json, need, need_perf_events,
                     open_build, program, record, report, run, sample, tool)

BASE, KIB, MIB = 1 << 40, 1 << 10, 1 << 20
chance = random.Random()


def walk(pattern, address, count=500, **columns):
    """One thread's loads, on the machine that mobj assumes: 32 KiB, 1 MiB and 32 MiB of cache."""
    chance.seed(1)
    return made_up({"tstamp": n * MS, "tid": 1, "vaddr": BASE + address(n), "size": 8, "op": "load",
                    "ea_pagesize": 4096, "loop_pattern": f"PATTERN_{pattern}",
                    **{name: value() if callable(value) else value
                       for name, value in columns.items()}} for n in range(count))


def anywhere(size):
    return lambda n: 8 * chance.randrange(size // 8)


def any_line(size):
    return lambda n: 64 * chance.randrange(size // 64)


def far():
    return chance.randrange(20 * MIB)


def matrix(rows, stride, turns=None, **columns):
    return walk("STRIDED", anywhere(rows * stride), loop_stride=stride,
                loop_turns=lambda: 1 + chance.randrange(turns or rows), **columns)


def window(size):
    return walk("GATHERED", lambda n: n * size // 20 + anywhere(size)(n),
                loop_stride=lambda: abs(chance.randrange(size) - chance.randrange(size)))


def resampled_tree():
    """Three samples at a time get their addresses from one lookup."""
    def node(n):
        return random.Random(n // 3).randrange(32 * MIB) // 8 * 8 + n % 3 * 128 * KIB

    return walk("CHASE", node, origin="ORIGIN_RESAMPLED",
                loop_stride=lambda: chance.choice([256, 512, 512, 1024] * 2 + [256 * KIB]))


SLOW = {
    "long columns": ("stride", lambda: matrix(5000, 40000, ea_pagesize=2 * MIB)),
    "a page a step": ("stride", lambda: matrix(1000, 8000)),
    "few sets": ("stride", lambda: matrix(1024, 4096, ea_pagesize=2 * MIB)),
    "one column": ("stride", lambda: walk("STRIDED", lambda n: 256 * chance.randrange(MIB),
                                          loop_stride=256)),
    "a list": ("pointer-chase", lambda: walk("CHASE", anywhere(8 * MIB), loop_stride=2 * MIB)),
    "a table of rows": ("stride", lambda: walk(
        "GATHERED", anywhere(64 * MIB), loop_stride=8016, loop_turns=8000)),
    "a list, hops unknown": ("pointer-chase", lambda: walk("CHASE", anywhere(128 * MIB))),
    "a table": ("random-access", lambda: walk("GATHERED", anywhere(64 * MIB), loop_stride=far)),
    "lookups by a call": ("random-access", lambda: walk("NO_LOOP", anywhere(128 * MIB))),
    "a hash table": ("random-access", lambda: walk("HASHED", anywhere(32 * MIB))),
    "lookups by a call, in less": ("random-access", lambda: walk("NO_LOOP", anywhere(32 * MIB))),
    "lookups that seem fixed": ("random-access", lambda: walk("FIXED", anywhere(128 * MIB))),
    "the leaves of a tree": ("pointer-chase", lambda: walk(
        "CHASE", anywhere(32 * MIB), loop_stride=lambda: 32 << int(chance.expovariate(0.5)))),
    "a wide window that slides": ("random-access", lambda: window(32 * MIB)),
    "the leaves of a tree, resampled": ("pointer-chase", resampled_tree),
    "a binary search": ("random-access", lambda: walk(
        "GATHERED", anywhere(64 * MIB), loop_stride=lambda: 4 << chance.randrange(14))),
}

HARMLESS = {
    "streaming": lambda: walk("SEQUENTIAL", anywhere(1024 * MIB), loop_stride=8),
    "short steps": lambda: matrix(MIB, 32),
    "tiles": lambda: matrix(4096, 32768, turns=32),
    "padded columns on huge pages": lambda: matrix(1024, 4160, ea_pagesize=2 * MIB),
    "a small matrix": lambda: matrix(200, 1600),
    "whole lines": lambda: matrix(5000, 40000, size=64),
    "first touches": lambda: walk("STRIDED", lambda n: 4096 * 64 * n, loop_stride=4096, op="store"),
    "a list in order": lambda: walk("CHASE", anywhere(256 * MIB), loop_stride=64),
    "a list in order, hops unknown": lambda: walk("CHASE", lambda n: n % 20 * 12 * MIB + 64 * n),
    "a short list": lambda: walk("CHASE", anywhere(512 * KIB), loop_stride=300 * KIB),
    "few nodes, far apart": lambda: walk("CHASE", lambda n: MIB * chance.randrange(2000),
                                         loop_stride=99 * MIB),
    "sorted indices": lambda: walk("GATHERED", anywhere(256 * MIB),
                                   loop_stride=lambda: chance.randrange(400)),
    "small tables, far apart": lambda: walk(
        "GATHERED", lambda n: n % 4 * 512 * MIB + anywhere(MIB)(n), loop_stride=far),
    "a sweep by calls, too quick to follow": lambda: walk("NO_LOOP", any_line(32 * MIB)),
    "a sweep by calls that wraps round": lambda: walk(
        "SHORT_RUN", lambda n: (n * 97 * MIB + anywhere(9 * MIB)(n)) % (256 * MIB)),
    "a window that slides": lambda: window(2 * MIB),
    "a table on huge pages": lambda: walk("GATHERED", anywhere(64 * MIB), loop_stride=far,
                                          ea_pagesize=2 * MIB),
}


@pytest.mark.parametrize("case", SLOW)
def test_a_slow_walk(case):
    kind, file = SLOW[case]
    assert [finding["kind"] for finding in findings(file())] == [kind]


@pytest.mark.parametrize("case", HARMLESS)
def test_no_false_alarm(case):
    assert not findings(HARMLESS[case]())


@pytest.mark.parametrize("size, found", [(20 * MIB, []), (64 * MIB, ["random-access"])])
def test_lookups_beside_other_work_matter_only_beyond_the_last_cache(size, found):
    patterns = itertools.cycle(["PATTERN_HASHED"] + 4 * ["PATTERN_SEQUENTIAL"])
    file = walk("HASHED", anywhere(size), 1000, loop_pattern=lambda: next(patterns))
    assert [finding["kind"] for finding in findings(file)] == found


@pytest.mark.parametrize("size", [20 * MIB, 2048 * MIB])
def test_the_footprint_is_estimated_from_few_samples(size):
    evidence = first(walk("GATHERED", anywhere(size), 200, loop_stride=far))["evidence"]
    assert evidence["footprint"] == pytest.approx(size, rel=0.05) and evidence["page_size"] == 4096


def test_a_loop_that_cannot_be_judged_says_so():
    for pattern, columns, what in [("STRIDED", {}, "a loop's stride"),
                                   ("STRIDED", {"loop_stride": 8000}, "a strided loop"),
                                   ("CHASE", {}, "a chain of pointers")]:
        result = diagnosis(walk(pattern, anywhere(32 * MIB), **columns))
        assert not result["findings"] and what in [entry["what"] for entry in result["unjudged"]]


PATTERNS = {
    "forwards": "sequential", "backwards": "sequential", "columns": "strided",
    "columns_of_grid": "strided", "list": "chasing pointers", "indices": "chasing pointers",
    "tree": "chasing pointers", "gather": "gathered", "hashed": "gathered",
    "look_up": "gathered by hash"}


@pytest.mark.parametrize("compiler, flags", [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O3")])
def test_each_loop_has_its_pattern(compiler, flags):
    need_perf_events()
    record(program("access_patterns.c", flags, compiler=compiler), 0.08,
           options=("--source", "clock", "--rate", 4000))
    table = report("run.mobj", "Symbol,Pattern,Stride", "--metrics", "samples", "--limit", 0,
                   "--filter", "Pattern != PATTERN_FIXED")
    seen = {}
    for row in table["rows"]:
        seen.setdefault(row["labels"][0], []).append((row["labels"][1], row["keys"][2]))
    # Which of a loop's loads draw samples is the processor's affair; their pattern is not.
    for function in PATTERNS.keys() & seen.keys():
        allowed = {PATTERNS[function], *(["sequential"] if function == "gather" else [])}
        assert seen[function][0][0] in allowed, (function, seen[function])
    assert {"columns", "list", "hashed"} <= seen.keys()
    assert ("strided", "8000") in seen["columns"] and ("strided", "8000") in seen["columns_of_grid"]


SAMPLES = {  # the kind, the function, and some of the evidence
    "column_walk": ("stride", "sum_by_columns", {"stride": 16384, "used_bytes": 8}),
    "scattered_list": ("pointer-chase", "total_amount", {"link": "order.next", "type": "order"}),
    "wide_struct": ("layout", "available_in_accounts", {"used_bytes": 16, "size": 256}),
    "table_lookup": ("random-access", "look_up", {"page_size": 4096}),
}
ACCESS_KINDS = {kind for kind, _, _ in SAMPLES.values()}


def record_sample(name, *arguments):
    need_perf_events()
    record(sample(name), "--seconds", 1, *arguments, options=("--source", "clock"))
    return "run.mobj"


def gives_huge_pages():
    """By the kernel's own account, for a mapping that asks for them."""
    script = ("import mmap\n"
              "memory = mmap.mmap(-1, 128 << 20, mmap.MAP_PRIVATE)\n"
              "memory.madvise(mmap.MADV_HUGEPAGE)\n"
              "memory[::2 << 20] = bytes(64)\n"
              "print(open('/proc/self/smaps_rollup').read())")
    account = run(sys.executable, "-c", script, status=None).stdout
    huge = re.search(r"AnonHugePages: +(\d+)", account)
    return bool(huge) and int(huge[1]) > 100 * KIB


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gets_its_finding_and_its_fix_does_not(name):
    kind, function, evidence = SAMPLES[name]
    finding, = [found for found in findings(record_sample(name)) if found["kind"] in ACCESS_KINDS
                and (found["evidence"]["function"] == function
                     or f"inlined into {function}" in found["summary"])]
    source = finding["evidence"]["source"]
    assert finding["kind"] == kind
    if source or not SANITIZED:  # clang gives some instructions no line
        assert source.startswith(f"{name}.c:")
    if name == "table_lookup" and finding["evidence"]["page_size"] != 4096:
        pytest.skip("this machine's small pages are of another size, or it does not tell")
    assert evidence.items() <= finding["evidence"].items()
    if name != "table_lookup" or gives_huge_pages():
        assert not ACCESS_KINDS & set(kinds(record_sample(name, "--fixed")))


def test_an_ordinary_user_gets_the_same():
    need("clock", runner=as_ordinary_user)
    as_ordinary_user(open_build() / "mobj", "record", "-o", "run.mobj", "--source", "clock",
                     open_build() / "samples/scattered_list", "--seconds", 0.4)
    assert "order.next" in [found["evidence"].get("link") for found in findings("run.mobj")]


def test_the_printed_struct_compiles_to_the_size_that_it_claims():
    file = record_sample("wide_struct")
    proposal = mobj_json("report", file, "--layout", "accounts", "--filter",
                         'FNAME("available_in_accounts") SOME IN STACK')["proposal"]
    finding, = [found for found in findings(file) if found["kind"] == "layout"]
    assert proposal["definition"] == finding["evidence"]["proposed_layout"]
    assert (proposal["size"], proposal["lines_before"], proposal["lines_after"]) == (16, 128, 16)
    claims = re.findall(r"(struct \w+) \{ // (\d+) bytes", proposal["definition"])
    Path("layout.c").write_text(proposal["definition"] + "".join(
        f'_Static_assert(sizeof({name}) == {size}, "");\n' for name, size in claims))
    run(tool("gcc"), "-fsyntax-only", "layout.c")
    assert len(claims) == 2 and "account_cold" in mobj("report", file, "--layout", "account").stdout


def test_a_walk_whose_order_cannot_be_told_gets_a_note():
    result = diagnosis(walk("NO_LOOP", any_line(60 * MIB)))
    assert not result["findings"] and "could not be measured" in " ".join(result["notes"])
