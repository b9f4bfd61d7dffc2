"""The findings of every file, ranked over the fleet."""
from __future__ import annotations

from collections.abc import Iterator

import pyarrow
from pyspark.sql import DataFrame, SparkSession, functions

from ._files import Definitions, File, read_each, rehearse

UNJUDGED = "unjudged"
TEXTS = ("kind", "object", "file", "host", "summary", "advice", "filter")
SCHEMA = pyarrow.schema([*((name, pyarrow.string()) for name in TEXTS),
                         ("share", pyarrow.float64())])


def fleet_findings(spark: SparkSession, files: list[File], definitions: Definitions,
                   filter: str | None) -> DataFrame:
    def read(file: File) -> Iterator[pyarrow.RecordBatch]:
        diagnosis = definitions.open(file).diagnose(filter=filter)
        gaps = diagnosis["unjudged"]
        if not diagnosis["enough_samples"]:
            gaps.append({"what": "too few samples", "share": 1.0, "remedy": "Record for longer.",
                         "why": "There are too few samples to tell."})
        rows = diagnosis["findings"] + [
            {"kind": UNJUDGED, "object": gap["what"], "share": gap["share"], "summary": gap["why"],
             "advice": gap["remedy"]} for gap in gaps]
        yield pyarrow.RecordBatch.from_pylist(
            [{**row, "file": file.path, "host": file.host} for row in rows], SCHEMA)

    rehearse(spark, files, lambda file: definitions.open(file).events(filter=filter).notes)
    # One struct, so that all these come from the same file when shares tie.
    worst = functions.max(functions.struct("share", "file", "summary", "advice", "filter"))
    ranked = read_each(spark, files, SCHEMA, read).groupBy("kind", "object").agg(
        (functions.sum("share") / len(files)).alias("share"),
        functions.size(functions.collect_set("file")).alias("experiments"),
        functions.sort_array(functions.collect_set("host")).alias("hosts"),
        worst.alias("worst"))
    return ranked.selectExpr(
        "kind", "object", "share", "experiments", "hosts", "worst.share AS worst_share",
        "worst.file AS worst_file", "worst.summary", "worst.advice", "worst.filter",
    ).orderBy(functions.col("kind") == UNJUDGED, functions.desc("share"), "kind", "object")
