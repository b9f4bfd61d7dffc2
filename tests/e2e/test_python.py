"""The Python package, read by pandas, Polars, DuckDB and pyarrow."""
import os
import re
import shutil
from pathlib import Path

from harness import ROOT, imported, mobj, mobj_json, recording, report, run
from python_support import (damage_events, installed_package, python, python_settings,
                            without_sanitizers)

pytestmark = without_sanitizers
HIGH = 0xffff800000001001

READERS = """
    import duckdb, pandas, polars, pyarrow.parquet

    def rows_of_pandas(frame):
        return frame.astype(object).where(frame.notna(), None).values.tolist()

    def every_reading(table):
        table.to_parquet("table.parquet")
        return {
            "to_pandas": rows_of_pandas(table.to_pandas()),
            "from_arrow": rows_of_pandas(pandas.DataFrame.from_arrow(table)),
            "read_parquet": rows_of_pandas(pandas.read_parquet("table.parquet")),
            "polars": polars.DataFrame(table).rows(),
            "duckdb": duckdb.from_arrow(table).fetchall(),
            "pyarrow": [list(row.values()) for row in pyarrow.table(table).to_pylist()],
        }
"""


def test_the_manuals_example_runs():
    shutil.copy(recording("false_sharing"), "run.1.mobj")
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]
    printed = run("python", "-c", code, env=python_settings("dataframes")).stdout
    assert "array[]" in printed and "count_in_array" in printed
    assert Path("events.parquet").stat().st_size > 0


def test_every_reader_gets_the_report_of_the_command_line():
    file = recording("false_sharing")
    metrics = ["mem", "threads", "mem/samples", "weight"]
    expected = report(file, "Field,Thread", "--metrics", ",".join(metrics), "--limit=0",
                      "--and=TSTAMP > 10ms")
    readings, totals, notes = python(READERS + f"""
    table = mobj.open(files).report(by=["Field", "Thread"], metrics={metrics},
                                    filter="TSTAMP > 10ms")
    totals = {{name: metric.total for name, metric in table.metrics.items()}}
    result = every_reading(table), totals, table.notes
    """, file)
    assert totals == expected["total"] and notes == expected["notes"]
    for reader, rows in readings.items():
        assert [[*row[:6], round(row[6]), row[7]] for row in rows] == [
            [key[0] and int(key[0]), label[0], int(key[1]), label[1], row["mem"], row["threads"],
             round(row["mem/samples"]), None]
            for row in expected["rows"] for key, label in [(row["keys"], row["labels"])]], reader


def test_addresses_stay_exact_and_unknown_is_null():
    file = imported(f"vaddr,op,weight\n{HIGH},store,3\n,,4\n0,load,5\n")
    readings = python(READERS + """
    run = mobj.open(files)
    result = [every_reading(run.events("Access", columns="VADDR,IS_STORE,PADDR", metrics="mem",
                                       filter=filter)) for filter in (None, "WEIGHT > 9")]
    """, file)
    for reader, rows in readings[0].items():
        assert rows == [[HIGH, True, None, 2, "store", 3], [None, None, None, None, None, 4],
                        [0, False, None, 1, "load", 5]], reader
    assert not any(readings[1].values())


def test_many_batches_of_events_add_up_to_the_report():
    # Each batch meets the labels in another order, and so has another dictionary.
    kinds = ("load", "store", "atomic", "load+store")
    file = imported("vaddr,op,weight\n" + "".join(
        f"{HIGH + row},{kinds[(row // 50000 + row % 2) % 4]},{row % 9 + 1}\n"
        for row in range(200000)))
    sums = python("""
    import duckdb, polars
    events = mobj.open(files).events(by="Access", metrics="mem")
    result = [
        events.to_pandas().groupby("Access_label", observed=True).cost_mem.sum().to_dict(),
        dict(events.to_polars().group_by("Access_label").agg(polars.sum("cost_mem")).rows()),
        dict(duckdb.sql("SELECT Access_label, sum(cost_mem) FROM events GROUP BY 1").fetchall())]
    """, file)
    assert sums == [{row["labels"][0]: row["mem"] for row in report(file, "Access")["rows"]}] * 3


def test_findings_and_info_are_those_of_the_command_line():
    file = recording("false_sharing")
    diagnosis, info = python("run = mobj.open(files); result = run.diagnose(), run.info()", file)
    assert diagnosis == mobj_json("diagnose", file, "--limit=0")
    assert info.pop("objects")["VA_Line"] == "VADDR>>6" and info == mobj_json("info", file)


def test_errors_are_exceptions_with_mobjs_message():
    file = imported("tstamp,vaddr\n" + "".join(f"{row},{row * row}\n" for row in range(99000)))
    damage_events(shutil.copy(file, "damaged.mobj"))
    Path(".er.rc").write_text("mobj_define Mine VADDR\n")
    raised = python("""
    import os
    run, damaged = mobj.open(files), mobj.open("damaged.mobj")
    with mobj.open(files, rc=".er.rc") as closed:
        table = closed.report("Mine", limit=1)
    assert table.to_arrow().num_rows == table.to_arrow().num_rows == 1
    result = []
    for call in [lambda: run.report("Vadr"), lambda: run.report("Mine"), closed.info,
                 lambda: run.report(limit=-1), lambda: mobj.open("none.mobj"), damaged.verify,
                 damaged.events().to_pandas, damaged.events().to_polars,
                 lambda: damaged.events().to_parquet("part.parquet"),
                 lambda: mobj.open(files, memory_limit=1 << 20).report("Vaddr")]:
        try:
            call()
        except Exception as error:
            result.append([type(error).__name__, str(error)])
    assert not os.path.exists("part.parquet")
    """, file)
    assert [name for name, _ in raised] == ["UsageError"] * 4 + ["Error"] * 5 + ["MemoryError"]
    assert f"mobj: {raised[0][1]}\n" == mobj("report", file, "--by=Vadr", status=2).stderr
    assert all("damaged" in message.replace("damaged.mobj", "") for _, message in raised[5:9])


def test_type_checkers_are_told_that_it_is_typed():
    assert {"py.typed", "_library.pyi"} <= set(os.listdir(installed_package() / "mobj"))
