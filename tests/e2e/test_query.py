"""Queries on imported samples, checked against plain Python."""
import collections
import random
import resource

import pytest

from harness import SANITIZED, mobj, mobj_json, report


def import_rows(rows, name):
    text = "tstamp,vaddr,tid,weight\n" + "".join("%d,%d,%d,%d\n" % row for row in rows)
    mobj("import", "-", "-o", name, input=text)
    return name


def test_lines_of_two_files_with_thousands_of_threads():
    chance = random.Random(3)
    files, cost, threads = [], collections.Counter(), collections.defaultdict(set)
    for rank in range(2):
        rows = [(time, 0x7f0000000000 + 8 * int(chance.paretovariate(0.2)) % (1 << 30),
                 chance.randrange(1, 3000), chance.randrange(1, 500)) for time in range(80000)]
        files.append(import_rows(rows, f"rank{rank}.mobj"))
        for _, address, tid, weight in rows:
            cost[address >> 6] += weight
            threads[address >> 6].add((rank, tid))
    table = mobj_json("report", *files, "--by", "VA_Line", "--metrics", "mem,threads",
                      "--limit", 0)
    assert [(int(row["keys"][0], 0), row["mem"], row["threads"]) for row in table["rows"]] == [
        (line, cost[line], len(threads[line]))
        for line in sorted(cost, key=lambda line: (-cost[line], line))]
    assert table["total"]["threads"] == len(set().union(*threads.values())) > 5000
    assert any("mix address spaces" in note for note in table["notes"])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs terabytes of address space")
def test_a_query_that_would_exhaust_memory_says_so():
    file = import_rows(((row, row * 4104, 1, 1) for row in range(600000)), "wide.mobj")

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    options = {"preexec_fn": limit_memory, "env": {"MOBJ_THREADS": "2"}}
    refused = mobj("report", file, "--by", "Vaddr", "--limit", 0, status=1, **options)
    assert "choose a coarser object" in refused.stderr and not refused.stdout
    assert mobj_json("report", file, "--by", "Vpage_1G", **options)["groups"] == 3
    assert report(file, "Vaddr")["groups"] == 600000


@pytest.mark.parametrize("count", ["0", "257", "many"])
def test_a_bad_number_of_workers_is_refused(count):
    file = import_rows([(1, 64, 1, 1)], "one.mobj")
    refused = mobj("report", file, "--by", "Vaddr", status=2, env={"MOBJ_THREADS": count})
    assert "MOBJ_THREADS must be a number from 1 to 256" in refused.stderr


def test_more_files_than_descriptors():
    file = import_rows([(1, 64, 1, 5), (2, 128, 2, 7)], "rank.mobj")

    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    table = mobj_json("report", *[file] * 300, "--by", "Experiment", "--metrics", "mem,threads",
                      preexec_fn=limit_descriptors)
    assert table["groups"] == 300 and table["total"] == {"mem": 3600, "threads": 600}


@pytest.mark.parametrize("members", [20, 40, 5000, 9000])
def test_a_long_set_keeps_its_members_alone(members):
    chance = random.Random(members)
    addresses = [chance.randrange(100000) for _ in range(50000)]
    file = import_rows([(0, address, 1, address) for address in addresses], "run.mobj")
    listed = {*chance.sample(range(100000), members), 0, 2**64 - 1}
    clause = f"VADDR IN ({','.join(map(str, listed))},500..520)"
    kept = [address for address in addresses if address in listed or 500 <= address <= 520]
    total = report(file, "Thread", "--and", clause, "--metrics", "samples,weight")["total"]
    assert total == {"samples": len(kept), "weight": sum(kept)}
