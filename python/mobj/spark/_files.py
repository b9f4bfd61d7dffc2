"""Runs mobj on the executors. Spark decides which of them reads which files, and when again."""
from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

import mobj

TASKS_A_CORE = 4


@dataclass(frozen=True)
class File:
    path: str
    host: str | None = None
    metrics: frozenset[str] = frozenset()  # that it recorded
    mem_unit: str | None = None

    def has(self, metric: str) -> bool:
        return metric.lower().removeprefix("i.") in self.metrics


@dataclass(frozen=True)
class Definitions:
    machine: str | None
    rc: list[bytes]
    define: Mapping[str, str]

    def open(self, file: File) -> mobj.Experiment:
        """On one thread, since a task has one core."""
        return mobj.open(file.path, machine=self.machine, rc=self.rc, define=self.define, threads=1)


def read_each(spark: SparkSession, files: list[File], schema: pyarrow.Schema,
              read: Callable[[File], Iterable[pyarrow.RecordBatch]]) -> DataFrame:
    """The rows that `read` makes of every file."""
    def read_some(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for batch in batches:
            for index in batch.column(0).to_pylist():
                yield from read(files[index])

    tasks = min(len(files), TASKS_A_CORE * spark.sparkContext.defaultParallelism)
    indexes = spark.range(len(files), numPartitions=max(tasks, 1))
    return indexes.mapInArrow(read_some, from_arrow_schema(schema))


def ask_each(spark: SparkSession, files: list[File], ask: Callable[[File], Any]) -> list[Any]:
    """Each file's small answer, or the Error that it raised, in order."""
    schema = pyarrow.schema([("json", pyarrow.string())])

    def read(file: File) -> Iterator[pyarrow.RecordBatch]:
        try:
            outcome = {"answer": ask(file)}
        except mobj.Error as error:
            outcome = {"error": str(error), "is_usage": isinstance(error, mobj.UsageError)}
        yield pyarrow.record_batch([[json.dumps(outcome)]], schema=schema)

    outcomes = [json.loads(row.json) for row in read_each(spark, files, schema, read).collect()]
    return [outcome["answer"] if "answer" in outcome else
            (mobj.UsageError if outcome["is_usage"] else mobj.Error)(outcome["error"])
            for outcome in outcomes]


def rehearse(spark: SparkSession, files: list[File], ask: Callable[[File], Any]) -> Any:
    """Asks the file with the most metrics, so that a wrong question raises before the job."""
    answer, = ask_each(spark, [max(files, key=lambda file: len(file.metrics))], ask)
    if isinstance(answer, mobj.Error):
        raise answer
    return answer


def check_units(files: list[File], metrics: Iterable[str]) -> None:
    examples = {file.mem_unit: file.path for file in files if file.mem_unit}
    if len(examples) > 1 and any(name.lower().removeprefix("i.") == "mem" for name in metrics):
        units = " but ".join(f"in {unit} in {path}" for unit, path in examples.items())
        raise mobj.Error(f"mem is {units}, and different units cannot be added; use another "
                         "metric, such as samples, or a fleet for each unit")
