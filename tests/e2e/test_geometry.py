"""Lines of 128 bytes, and pages of 16 and 64 KiB."""
import contextlib
import os
import random
import sqlite3

import pytest

from diagnose_support import MS, findings, first, made_up
from harness import mobj, record, report
from other_machine import as_recorded_on

KIB = 1 << 10


def neighbours(apart):
    return made_up({"tstamp": n * MS // 2, "pid": 1, "tid": 10 + n % 2, "cpu": n % 2, "size": 8,
                    "vaddr": 0x10000 + apart * (n % 2), "op": "store"} for n in range(800))


def test_what_is_padded_to_64_bytes_still_shares_a_line_of_128():
    assert not findings(as_recorded_on(neighbours(120), 64, 4 * KIB))
    assert not findings(as_recorded_on(neighbours(128), 128, 4 * KIB))
    finding = first(as_recorded_on(neighbours(120), 128, 4 * KIB))
    assert finding["kind"] == "false-sharing" and "alignas(128)" in finding["advice"]
    assert [row["bytes"] for row in finding["evidence"]["map"]] == ["W" * 8 + "." * 120,
                                                                    "." * 120 + "W" * 8]
    assert "." * 40 + "W" * 8 in mobj("diagnose", "run.mobj").stdout


@pytest.mark.parametrize("page, is_virtual", [(4 * KIB, False), (16 * KIB, True), (64 * KIB, True)])
def test_a_cache_set_needs_no_physical_address_where_it_lies_within_a_page(page, is_virtual):
    rows = report(as_recorded_on(neighbours(8 * KIB), 128, page), "L1_Set")["rows"]
    assert (len(rows) == 2) == is_virtual


@pytest.mark.parametrize("page, is_slow", [(4 * KIB, True), (64 * KIB, False)])
def test_a_stride_that_only_strains_the_tlb_is_harmless_on_large_pages(page, is_slow):
    chance = random.Random(1)
    file = made_up({"tstamp": n * MS, "tid": 1, "vaddr": (1 << 40) + 8 * chance.randrange(10**6),
                    "size": 8, "op": "load", "loop_pattern": "PATTERN_STRIDED", "loop_stride": 8000,
                    "loop_turns": 1 + chance.randrange(1000)} for n in range(500))
    kinds = [finding["kind"] for finding in findings(as_recorded_on(file, 64, page))]
    assert kinds == ["stride"] * is_slow


def test_a_recording_holds_the_page_size():
    record("true")
    with contextlib.closing(sqlite3.connect("run.mobj")) as database:
        (size,) = database.execute("SELECT number FROM facts WHERE name = 'page_size'").fetchone()
    assert size == os.sysconf("SC_PAGESIZE")
