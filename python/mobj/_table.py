"""Answers, which other libraries read through Arrow's Python protocol."""
from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _library

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Table:
    """Rows that pandas, Polars, DuckDB and pyarrow take as they are. It can be read many times.

    Numbers are unsigned, and what is unknown is null.
    """

    def __init__(self, ask: Callable[[], object]) -> None:
        self._ask = ask
        self._unread = [ask()]  # so that a wrong question raises now
        self.metadata: dict[str, Any] = json.loads(_library.about(self._unread[0]))

    @property
    def notes(self) -> list[str]:
        """What the answer lacks, and why."""
        return list(self.metadata["notes"])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        try:
            return self._unread.pop()
        except IndexError:
            return self._ask()

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows, up to 65,536 at a time. There is at least one batch."""
        import pyarrow
        reader = pyarrow.RecordBatchReader.from_stream(self)
        try:
            yield next(reader, pyarrow.RecordBatch.from_pylist([], reader.schema))
            yield from reader
        except OSError as error:
            raise _library.Error(str(error)) from None

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow
        return pyarrow.Table.from_batches(self.batches())

    def to_pandas(self) -> pandas.DataFrame:
        """Its columns are Arrow's own, not copies. The labels of events are categories."""
        import pandas
        import pyarrow
        return self.to_arrow().to_pandas(ignore_metadata=True, types_mapper=lambda kind: (
            None if pyarrow.types.is_dictionary(kind) else pandas.ArrowDtype(kind)))

    def to_polars(self) -> polars.DataFrame:
        import polars
        try:
            return polars.DataFrame(self)
        except polars.exceptions.ComputeError as error:
            raise _library.Error(str(error)) from None

    def to_parquet(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes a batch at a time. The options are those of pyarrow.parquet.ParquetWriter."""
        import pyarrow.parquet
        batches = self.batches()
        first = next(batches)
        writer = pyarrow.parquet.ParquetWriter(path, first.schema, **options)
        try:
            with writer:
                writer.write_batch(first)
                for batch in batches:
                    writer.write_batch(batch)
        except BaseException:
            if os.path.isfile(path):  # closing gave it a footer, so it would pass for whole
                os.remove(path)
            raise


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str  # "ns", "cycles", "samples", or "" for a count or a ratio
    form: Literal["additive", "inclusive", "distinct", "maximum", "ratio"]
    total: int | float | None  # over all rows, also past the limit; None if it was not recorded


class Report(Table):
    """A table of groups of events."""

    @property
    def metrics(self) -> dict[str, Metric]:
        return {about["name"]: Metric(**about) for about in self.metadata["metrics"]}

    @property
    def groups(self) -> int:
        """How many rows it would have without its limit."""
        return int(self.metadata["groups"])
