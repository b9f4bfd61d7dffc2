"""Prints a fleet's report, or its findings, as CSV."""
import argparse
import csv
import os
import sys
import warnings
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

import mobj
from mobj.spark import DamageWarning, Fleet

WORKER_MEGABYTES = 1024


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mobj.spark", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE|FOLDER",
                        help="experiments, or folders to search for *.mobj")
    question = parser.add_mutually_exclusive_group(required=True)
    question.add_argument("--by", metavar="OBJECT[,OBJECT...]", help="report by these objects")
    question.add_argument("--findings", action="store_true", help="rank the findings")
    parser.add_argument("--metrics", metavar="LIST")
    parser.add_argument("--filter", metavar="EXPR")
    parser.add_argument("--rc", action="append", default=[], metavar="FILE")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="rows (20); 0 is all")
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--master", metavar="URL", help="the Spark cluster to use")
    cluster.add_argument("--workers", type=int, default=0, metavar="N",
                         help="start a cluster of N worker processes on this machine")
    arguments = parser.parse_args()
    if arguments.limit < 0 or arguments.workers < 0:
        parser.error("--limit and --workers cannot be negative")
    return arguments


def start_spark(master: str | None, workers: int) -> SparkSession:
    builder = SparkSession.builder.appName("mobj").config("spark.log.level", "ERROR")
    if workers:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ.setdefault("SPARK_HOME", str(Path(pyspark.__file__).parent))
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        master = f"local-cluster[{workers},1,{WORKER_MEGABYTES}]"
        builder = builder.config(map={"spark.ui.enabled": False,
                                      "spark.default.parallelism": workers,
                                      "spark.sql.shuffle.partitions": workers})
    return (builder.master(master) if master else builder).getOrCreate()


def cell(value: object) -> object:
    """A name from a profiled program must not be a formula to a spreadsheet."""
    text = " ".join(value) if isinstance(value, list) else value
    return f"'{text}" if isinstance(text, str) and text.startswith(tuple("=+-@")) else text


def answer(spark: SparkSession, arguments: argparse.Namespace) -> int:
    paths = [file for path in arguments.paths
             for file in (sorted(path.rglob("*.mobj")) if path.is_dir() else [path])]
    warnings.simplefilter("ignore", DamageWarning)
    fleet = Fleet(spark, paths, rc=arguments.rc)
    for message in fleet.damaged.values():
        print(f"mobj: left out {message}", file=sys.stderr)
    for path, notes in fleet.notes.items():
        print(f"mobj: {path}:", *notes, file=sys.stderr)
    frame = (fleet.findings(filter=arguments.filter) if arguments.findings else
             fleet.report(arguments.by, filter=arguments.filter, metrics=arguments.metrics))
    rows = (frame.limit(arguments.limit) if arguments.limit else frame).collect()
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [cell(value) for value in row] for row in [frame.columns, *rows])
    return 1 if fleet.damaged else 0


def main() -> int:
    arguments = parse_arguments()
    with start_spark(arguments.master, arguments.workers) as spark:
        try:
            return answer(spark, arguments)
        except mobj.Error as error:
            print(f"mobj: {error}", file=sys.stderr)
            return 2 if isinstance(error, mobj.UsageError) else 1


if __name__ == "__main__":
    sys.exit(main())
