"""Reads thousands of experiments on a Spark cluster: executors run mobj, and Spark merges.

    fleet = mobj.spark.Fleet(spark, glob.glob("/shared/runs/*.mobj"))
    fleet.report(by="Function", metrics="cpu").show()
"""
from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession

import mobj

from .._experiment import Names, Paths, joined, listed_paths
from ._events import fleet_events
from ._files import Definitions, File, ask_each
from ._findings import fleet_findings
from ._report import fleet_report

__all__ = ["DamageWarning", "Fleet"]


class DamageWarning(UserWarning):
    """Some files cannot be read, and are left out."""


def _examine(file: File) -> dict[str, Any]:
    experiment = mobj.open(file.path, threads=1)
    experiment.verify()
    return {**experiment.info(), "objects": None, "notes": experiment.events(columns="KIND").notes}


class Fleet:
    """Experiments that every executor can read by the same paths.

    Each is checked whole at the start, so that every answer is about the same files.
    """

    def __init__(self, spark: SparkSession, paths: Paths, *, machine: str | None = None,
                 rc: Paths = (), define: Mapping[str, str] | None = None) -> None:
        self._spark = spark
        self._definitions = Definitions(
            machine, [os.path.abspath(path) for path in listed_paths(rc)], dict(define or {}))
        self._files: list[File] = []
        self.damaged: dict[str, str] = {}  # mobj's message for each file that is left out
        self.notes: dict[str, list[str]] = {}  # for each file that lacks some of its events

        unique = dict.fromkeys(os.path.abspath(os.fsdecode(path)) for path in listed_paths(paths))
        for path, info in zip(unique, ask_each(spark, [File(path) for path in unique], _examine)):
            if isinstance(info, mobj.Error):
                self.damaged[path] = str(info)
                continue
            facts, = info["experiments"]
            self._files.append(
                File(path, facts["host"], frozenset(info["metrics"]), facts["mem_unit"]))
            if info["notes"]:
                self.notes[path] = info["notes"]
        first_damage = next(iter(self.damaged.values()), "none was named")
        if not self._files:
            raise mobj.Error(f"there is no experiment that can be read: {first_damage}")
        if self.damaged:
            warnings.warn(f"{len(self.damaged)} of {len(unique)} files are left out; Fleet.damaged "
                          f"has them all. {first_damage}", DamageWarning, stacklevel=2)

    @property
    def paths(self) -> list[str]:
        """Of the files that the answers come from."""
        return [file.path for file in self._files]

    def events(self, by: Names | None = None, *, filter: str | None = None,
               metrics: Names | None = None, columns: Names | None = None) -> DataFrame:
        """As Experiment.events(), after the columns `file` and `host`."""
        return fleet_events(self._spark, self._files, self._definitions, joined(by), filter,
                            joined(metrics), joined(columns))

    def report(self, by: Names | None = None, *, filter: str | None = None,
               metrics: Names | None = None, by_key: bool = False) -> DataFrame:
        """A column for each object and each metric, costliest row first.

        Rows merge by their labels, since addresses and ids differ from run to run, and by their
        keys where they have none. With `by_key`, all objects but those of names merge by key.
        """
        return fleet_report(self._spark, self._files, self._definitions, joined(by), filter,
                            joined(metrics), by_key)

    def findings(self, *, filter: str | None = None) -> DataFrame:
        """A row for each kind and object, by its mean share over all the experiments.

        What could hide a finding comes last, as the kind `unjudged`.
        """
        return fleet_findings(self._spark, self._files, self._definitions, filter)
