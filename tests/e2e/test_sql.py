"""`mobj sql` and `mobj compare`."""
import os
import random

import pytest
from harness import imported, mobj, mobj_json, recording, report

OBJECTS = ["VA_Line", "Vpage_4K", "Thread", "CPU", "Milliseconds", "Bank", "Access"]
# In the language, and in SQL.
FILTERS = [("1", "1"), ("CPUID == 1", "CPUID = 1"), ("!KNOWN(PADDR)", "PADDR IS NULL"),
           ("VADDR > 0x8000", "ugt(VADDR, 0x8000)"), ("Bank != 2", "Bank <> 2"),
           ("IS_STORE || WEIGHT < 40", "IS_STORE OR WEIGHT < 40")]
BANK = ("--define", "Bank (PADDR&0xc0)>>6")


def test_sql_agrees_with_report():
    chance = random.Random(8)

    def maybe(value):
        return "" if chance.random() < 0.1 else value

    rows = [f"{i * 9000},{maybe(chance.randrange(1 << 16) | chance.choice([0, 0xffff << 48]))},"
            f"{maybe(chance.randrange(1 << 12))},{chance.randrange(4)},{chance.randrange(1, 9)},"
            f"{chance.randrange(1, 99)},{maybe(chance.choice(['load', 'store', 'atomic']))}\n"
            for i in range(3000)]
    file = imported("time,addr,paddr,cpu,tid,weight,op\n" + "".join(rows))
    for _ in range(25):
        by, (ours, theirs) = chance.sample(OBJECTS, chance.randint(1, 2)), chance.choice(FILTERS)
        table = report(file, ",".join(by), *BANK, "--and", ours, "--limit", 0,
                       "--metrics", "samples,mem,threads")
        wanted = {tuple(key and str(int(key, 0)) for key in row["keys"]):
                  [row["samples"], row["mem"], row["threads"]] for row in table["rows"]}
        keys = ", ".join(f"udec({name})" for name in by)
        found = mobj_json("sql", file, *BANK,
                          f"SELECT {keys}, count(*), sum(cost_mem), count(DISTINCT THREAD_UID)"
                          f" FROM events WHERE {theirs} GROUP BY {keys}")["rows"]
        assert wanted and {tuple(row[:-3]): row[-3:] for row in found} == wanted, (by, ours)


def test_the_token_wins_and_the_filter_applies():
    file = imported("addr,tid\n0xffffffffffffff00,1\n5,2\n7,2\n")
    query = "SELECT vaddr, hex64(VADDR), ucmp(VADDR, 6), ule(VADDR, '5') FROM events"
    assert mobj_json("sql", file, query, "--define", "Vaddr 1", "--and", "VADDR != 7")["rows"] == [
        [-256, "0xffffffffffffff00", 1, 0], [5, "0x5", -1, 1]]
    joined = "SELECT count(*) AS n FROM events a JOIN events b ON a.TID = b.TID"
    assert mobj("sql", file, joined, "--format", "csv").stdout == "n\n5\n"


def test_text_stays_text():
    file = imported("addr\n1\n")
    done = mobj("sql", file, "SELECT '=1+1' a, char(27) || '[2J' b, -5 c", "--format", "csv")
    assert done.stdout == 'a,b,c\n"\'=1+1",\\x1b[2J,-5\n'


@pytest.mark.parametrize("query", [
    "DELETE FROM events", "CREATE TABLE t(x)", "ATTACH 'new.db' AS n", "VACUUM INTO 'new.db'",
    "SELECT 1; SELECT 2", "SELECT VADR FROM events", 'SELECT "VADR" FROM events', ""])
def test_only_one_good_select_runs(query):
    assert mobj("sql", imported("addr\n1\n"), query, status=2).stdout == ""
    assert os.listdir() == ["run.mobj"]


def test_compare_gives_both_values_their_difference_and_ratio():
    before = imported("cpu,weight\n0,100\n1,40\n2,5\n", "before.mobj")
    after = imported("cpu,weight\n0,25\n1,41\n3,9\n", "after.mobj")
    table = mobj_json("compare", before, after, "--by", "CPU", "--metrics", "mem")
    parts = ("before", "after", "difference", "ratio")
    assert [(row["labels"][0], *(row[part]["mem"] for part in parts)) for row in table["rows"]] == [
        ("0", 100, 25, -75, 0.25), ("3", 0, 9, 9, None), ("2", 5, 0, -5, 0),
        ("1", 40, 41, 1, 1.025)]
    assert table["total"]["difference"]["mem"] == -70
    assert "-75" in mobj("compare", before, after, "--by", "CPU").stdout


def test_compare_matches_by_name_and_refuses_other_units():
    runs = recording("false_sharing"), recording("false_sharing", "--addresses", 0)
    table = mobj_json("compare", *runs, "--by", "Vaddr,Thread", "--metrics", "mem", "--limit", 0)
    matched = [row["labels"] for row in table["rows"]
               if row["before"]["mem"] and row["after"]["mem"]]
    assert all([f"array[{i}]", f"worker{i}"] in matched for i in range(6))
    in_cycles = imported("addr,weight\n1,2\n")
    done = mobj("compare", runs[0], in_cycles, "--by", "Vaddr", "--metrics", "mem", status=1)
    assert "cannot be compared" in done.stderr
