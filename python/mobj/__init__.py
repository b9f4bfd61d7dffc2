"""Reads the experiments of the mobj profiler into pandas, Polars, DuckDB and pyarrow.

    run = mobj.open("run.1.mobj")
    run.report(by=["Field", "Thread"], filter="IS_STORE").to_pandas()
"""
from ._experiment import Experiment, open
from ._library import Error, UsageError
from ._library import version as __version__
from ._table import Metric, Report, Table

__all__ = ["Error", "Experiment", "Metric", "Report", "Table", "UsageError", "__version__", "open"]
