"""The events of every file as one DataFrame."""
from __future__ import annotations

import re
from collections.abc import Iterator

import pyarrow
from pyspark.sql import DataFrame, SparkSession

from ._files import Definitions, File, check_units, read_each, rehearse

# Spark has no unsigned numbers, and kernel addresses lie above 2^63.
TYPES = {"address": pyarrow.decimal128(20), "uint64": pyarrow.int64(), "bool": pyarrow.bool_()}


def fleet_events(spark: SparkSession, files: list[File], definitions: Definitions, by: str | None,
                 filter: str | None, metrics: str | None, columns: str | None) -> DataFrame:
    names = re.findall(r"[^,: ]+", metrics or "")

    def describe(file: File) -> list[tuple[str, str]]:
        events = definitions.open(file).events(by, filter=filter, metrics=names, columns=columns)
        return [(field.name, "address" if field.name in events.metadata["addresses"] else
                 str(field.type)) for field in pyarrow.RecordBatchReader.from_stream(events).schema]

    check_units(files, names)
    fields = [pyarrow.field(name, TYPES.get(kind, pyarrow.string()))
              for name, kind in rehearse(spark, files, describe)]
    schema = pyarrow.schema([("file", pyarrow.string()), ("host", pyarrow.string()), *fields])

    def read(file: File) -> Iterator[pyarrow.RecordBatch]:
        events = definitions.open(file).events(by, filter=filter, columns=columns,
                                               metrics=[name for name in names if file.has(name)])
        for batch in events.batches():
            source = [pyarrow.repeat(pyarrow.scalar(text, pyarrow.string()), batch.num_rows)
                      for text in (file.path, file.host)]
            values = [batch[field.name].cast(field.type) if field.name in batch.schema.names else
                      pyarrow.nulls(batch.num_rows, field.type) for field in fields]
            yield pyarrow.record_batch(source + values, schema=schema)

    return read_each(spark, files, schema, read)
