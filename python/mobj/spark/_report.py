"""A report of each file, merged by label."""
from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow
from pyspark.sql import Column, DataFrame, SparkSession, functions

import mobj

from ._files import Definitions, File, check_units, read_each, rehearse


@dataclass(frozen=True)
class Question:
    definitions: Definitions
    by: str | None
    filter: str | None
    by_key: bool
    objects: list[dict[str, str]]
    forms: dict[str, str]  # of each metric that the files are asked for; none is a ratio

    @property
    def schema(self) -> pyarrow.Schema:
        return pyarrow.schema([
            *((f"object{place}", pyarrow.string()) for place in range(len(self.objects))),
            *((f"part{place}", pyarrow.int64()) for place in range(len(self.forms))),
            ("file", pyarrow.string()), ("thread", pyarrow.int64()), ("overlaps", pyarrow.bool_())])

    def names(self, table: pyarrow.Table, place: int) -> list[str | None]:
        style = self.objects[place]["key"]
        spell = ("{:#x}" if style == "address" else "{}").format
        labels_count = style == "name" or not self.by_key
        return [None if key is None else label if label and labels_count else spell(key) for
                key, label in zip(table[2 * place].to_pylist(), table[2 * place + 1].to_pylist())]

    def read(self, file: File) -> Iterator[pyarrow.RecordBatch]:
        recorded = [name for name in self.forms if file.has(name)]
        if not recorded:
            return
        # Rows that merge may share threads, so the threads themselves are sent.
        counts_threads = "threads" in recorded
        by = [*filter(None, [self.by]), *["(THREAD_UID)"] * counts_threads]
        experiment = self.definitions.open(file)
        table = experiment.report(by, filter=self.filter, metrics=recorded).to_arrow()
        nothing = [None] * table.num_rows
        names = [self.names(table, place) for place in range(len(self.objects))]
        parts = [table[name].to_pylist() if name in recorded else nothing for name in self.forms]
        threads = table[2 * len(self.objects)].to_pylist() if counts_threads else nothing
        rows = list(zip(threads, *names))
        times = Counter(rows)
        yield pyarrow.record_batch([*names, *parts, [file.path] * len(rows), threads,
                                    [times[row] > 1 for row in rows]], schema=self.schema)

    def merged(self, metric: str) -> Column:
        if "/" in metric:
            return functions.try_divide(*(self.merged(part) for part in metric.split("/")))
        part = functions.col(f"part{list(self.forms).index(metric)}")
        form = self.forms[metric]
        if form == "maximum":
            return functions.max(part)
        if form == "distinct":
            count = functions.count_distinct(functions.when(part > 0, functions.col("file")),
                                             functions.col("thread"))
            return functions.when(functions.count(part) > 0, count)
        if form == "inclusive":  # two rows of one file may both hold a stack's cost
            return functions.when(~functions.bool_or("overlaps"), functions.sum(part))
        return functions.sum(part)


def fleet_report(spark: SparkSession, files: list[File], definitions: Definitions, by: str | None,
                 filter: str | None, metrics: str | None, by_key: bool) -> DataFrame:
    def describe(file: File) -> tuple[dict[str, Any], dict[str, str]]:
        experiment = definitions.open(file)
        asked = experiment.report(by, filter=filter, metrics=metrics, limit=1)
        parts = [part for name in asked.metrics for part in name.split("/")]
        apart = experiment.report(by, filter="0", metrics=parts).metrics
        return asked.metadata, {name: metric.form for name, metric in apart.items()}

    about, forms = rehearse(spark, files, describe)
    check_units(files, forms)
    for name, form in forms.items():
        if form == "distinct" and name != "threads":
            raise mobj.UsageError(f"{name} counts distinct things, and cannot be merged over "
                                  "hosts; group by them instead, as with the object CPU")
    if "threads" in forms and len(about["objects"]) > 7:
        raise mobj.UsageError("a fleet's report that counts threads can have at most 7 objects")
    for name in forms:
        if lacking := [file.path for file in files if not file.has(name)]:
            warnings.warn(f"{name} was not recorded in {len(lacking)} of {len(files)} files, such "
                          f"as {lacking[0]}, which add nothing to it", stacklevel=3)
    question = Question(definitions, by, filter, by_key, about["objects"], forms)
    names = [metric["name"] for metric in about["metrics"]]
    keys = [f"object{place}" for place in range(len(question.objects))]
    merged = read_each(spark, files, question.schema, question.read).groupBy(*keys).agg(
        *(question.merged(name).alias(f"metric{place}") for place, name in enumerate(names)))
    lead = next((place for place, metric in enumerate(about["metrics"])
                 if metric["total"] is not None), 0)
    # Spark ignores case, so the object CPU must differ from the metric cpu.
    headings = [item["name"] + "_" * (item["name"].lower() in names) for item in question.objects]
    return merged.orderBy(functions.desc_nulls_last(f"metric{lead}"), *keys).toDF(*headings, *names)
