"""--during cuts intervals at the ends of a range of time."""
import json
import random

import pytest

from harness import mobj

HEADER = "kind,tid,tstamp,evt_time,wait_time,vaddr\n"


def report(*words):
    return json.loads(mobj("report", "waits.mobj", "--format", "json", *words).stdout)


def test_each_wait_counts_for_its_part_in_the_range():
    chance = random.Random(1)
    waits = [(10 + n, chance.randrange(1000), chance.randrange(1, 400)) for n in range(600)]
    slices = [f"KIND_WAIT,{tid},{start + done},{min(100, length - done)},"
              f"{min(done + 100, length)},64\n"
              for tid, start, length in waits for done in range(0, length, 100)]
    mobj("import", "-", "-o", "waits.mobj", input=HEADER + "".join(slices))
    for low, high in [(610, 690), (590, 610), (0, 1), (300, 1000), (1250, 5000)]:
        parts = {tid: min(start + length, high) - max(start, low) for tid, start, length in waits}
        for least in [0, 300]:  # a filter makes the reader gather single rows
            rows = report("--by", "TID", "--metrics", "sync,waits,longest", "--limit", "0", "--and",
                          f"TID >= {least}", "--during", f"{low}ns..{high}ns")["rows"]
            assert {int(row["keys"][0]): (row["sync"], row["waits"], row["longest"])
                    for row in rows} == {tid: (part, 1, part) for tid, part in parts.items()
                                         if part > 0 and tid >= least}


def test_an_end_may_be_open_and_a_clause_still_goes_by_the_start():
    mobj("import", "-", "-o", "waits.mobj", input=HEADER + "KIND_WAIT,10,100,100,100,64\n")
    for words, sync in [(["--during", "..130ns"], [30]), (["--during", "130ns.."], [70]),
                        (["--and", "TSTAMP < 130"], [100]), (["--and", "TSTAMP >= 130"], [])]:
        table = report("--by", "TID", "--metrics", "sync", *words)
        assert [row["sync"] for row in table["rows"]] == sync
        assert ("waits are cut" in str(table["notes"])) == ("--during" in words)


@pytest.mark.parametrize("text", ["2", "2..1", "1..1", "a..b", "1..2..3", ""])
def test_a_bad_range_is_refused(text):
    mobj("import", "-", "-o", "waits.mobj", input=HEADER + "KIND_WAIT,10,100,100,100,64\n")
    assert "--during" in mobj("report", "waits.mobj", "--by", "TID", "--during", text,
                              status=2).stderr
