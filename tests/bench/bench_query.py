"""Queries on 20 million samples beside DuckDB, each on its own file; CSV import; a stack filter."""
import json
from pathlib import Path

import dataset
from measure import MOBJ, WORK, compare, peer, print_table, round_count, timed, warm

L2_SET = f"(PADDR&{0x7ffc0})>>6"
TIME_RANGE = "TSTAMP >= 20000000000 AND TSTAMP < 60000000000"
TABLE = """CREATE TABLE samples AS FROM read_csv('{}', header = true, columns = {{
    pid: UINTEGER, tstamp: UBIGINT, vaddr: UBIGINT, paddr: UBIGINT, cpuid: USMALLINT,
    tid: UINTEGER, pc: UBIGINT, weight: UINTEGER, op: VARCHAR}})"""
AGGREGATES = {"mem": "sum(weight)", "samples": "count(*)", "threads": "count(DISTINCT tid)"}


def mobj_query(file, keys, metrics=("mem", "samples"), where=None):
    return [MOBJ, "report", file, "--by", ",".join(keys), "--metrics", ",".join(metrics),
            "--sort", metrics[0], "--format", "json", *(["--filter", where] if where else [])]


def duckdb_query(file, keys, metrics=("mem", "samples"), where=None):
    """The same expressions serve both, but for SQL's spelling of whole division."""
    columns = [key.replace("/", "//") for key in keys] + [AGGREGATES[name] for name in metrics]
    places = ", ".join(str(place + 1) for place in range(len(keys)))
    sql = (f"SELECT {', '.join(columns)} FROM samples WHERE {where or 'true'} "
           f"GROUP BY {places} ORDER BY {len(keys) + 1} DESC, {places} LIMIT 20")
    return [peer("duckdb"), "-readonly", "-csv", "-noheader", file, sql]


def mobj_rows(output, metrics):
    return [[int(key, 0) for key in row["keys"]] + [row[name] for name in metrics]
            for row in json.loads(output)["rows"]]


def duckdb_rows(output):
    return [[int(cell) for cell in line.split(",")] for line in output.splitlines()]


def queries(file):
    hottest = json.loads(timed(*mobj_query(file, [L2_SET])).output)["rows"][0]["keys"][0]
    one_set = f"({L2_SET}) == {int(hottest, 0)} AND {TIME_RANGE}"
    return {
        "Q1 by L2 set": {"keys": [L2_SET]},
        "Q2 by line, 2M groups": {"keys": ["VADDR>>6"]},
        "Q3 one set and 40 s, by address": {"keys": ["VADDR"], "where": one_set},
        "Q4 by second": {"keys": ["TSTAMP/1000000000"]},
        "Q5 as Q2, distinct threads": {"keys": ["VADDR>>6"],
                                       "metrics": ("mem", "samples", "threads")},
        "by page and thread": {"keys": ["VADDR>>12", "TID"]},
    }


def import_csv():
    file = WORK / "imported.mobj"
    imported, = compare([MOBJ, "import", dataset.csv("zipf"), "-o", file, "--force"], runs=1)
    print(f"CSV import: {dataset.SAMPLES / imported.seconds / 1e6:.1f}M rows/s; "
          f"{file.stat().st_size / dataset.SAMPLES:.1f} bytes a sample\n")
    file.unlink()


def duckdb_file(spread: str) -> Path:
    file = WORK / f"{spread}.duckdb"
    if not file.exists():
        partial = WORK / "partial.duckdb"
        partial.unlink(missing_ok=True)
        timed(peer("duckdb"), partial, TABLE.format(dataset.csv(spread).name), cwd=WORK)
        partial.rename(file)
    return file


def beside_duckdb(spread: str) -> None:
    file, peer_file = dataset.experiment(spread=spread), duckdb_file(spread)
    rows = [(f"20M samples, {spread}, top 20", "mobj ms", "DuckDB ms", "faster", "mobj MB",
             "DuckDB MB", "memory")]
    for name, query in queries(file).items():
        warm(file, peer_file)
        ours, theirs = compare(mobj_query(file, **query), duckdb_query(peer_file, **query),
                               runs=round_count(5))
        answer = mobj_rows(ours.output, query.get("metrics", ("mem", "samples")))
        if len(answer) != 20 or answer != duckdb_rows(theirs.output):
            raise RuntimeError(f"{name}: the rows differ\n{ours.output}\n{theirs.output}")
        rows.append((name, f"{ours.seconds * 1e3:.0f}", f"{theirs.seconds * 1e3:.0f}",
                     f"{theirs.seconds / ours.seconds:.1f}x", f"{ours.peak_mb:.0f}",
                     f"{theirs.peak_mb:.0f}", f"{ours.peak_mb / theirs.peak_mb:.0%}"))
    print_table(*rows)


def with_stacks():
    file = dataset.experiment(stacks=True)
    in_stack = 'FNAME("f1.*0") SOME IN STACK'
    cases = {
        "by Function": mobj_query(file, ["Function"]),
        "by Function, stack filter": mobj_query(file, ["Function"], where=in_stack),
        "by Function, inclusive": mobj_query(file, ["Function"], ("i.mem", "mem")),
    }
    warm(file)
    runs = compare(*cases.values())
    print_table(("20M samples, 100,000 stacks", "ms", "MB"),
                *((name, f"{run.seconds * 1e3:.0f}", f"{run.peak_mb:.0f}")
                  for name, run in zip(cases, runs)))


def run():
    with_stacks()
    import_csv()
    for spread in dataset.SPREADS:
        beside_duckdb(spread)
