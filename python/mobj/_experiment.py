"""Opens experiments, and puts questions to them."""
from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from . import _library
from ._table import Report, Table

FilePath = str | bytes | os.PathLike[str]
Paths = FilePath | Iterable[FilePath]
Names = str | Iterable[str]  # a list, or one string with commas


def listed_paths(paths: Paths) -> list[bytes]:
    is_one = isinstance(paths, (str, bytes, os.PathLike))
    return [os.fsencode(path) for path in ([paths] if is_one else paths)]  # type: ignore


def joined(names: Names | None) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(names)


def checked_count(name: str, count: int | None, bits: int) -> int:
    if not 0 <= (count or 0) < 2 ** bits:
        raise _library.UsageError(f"{name} must be from 0 to 2^{bits} - 1, not {count}")
    return count or 0


class Experiment:
    """One or more files, read as one. Threads may share it; their questions take turns."""

    def __init__(self, handle: object) -> None:
        self._handle: object | None = handle

    def __enter__(self) -> Experiment:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the files. The tables that it gave stay usable."""
        self._handle = None

    def _opened(self) -> object:
        if self._handle is None:
            raise _library.UsageError("the experiment is closed")
        return self._handle

    def define(self, name: str, expression: str) -> None:
        """Defines an object, as `mobj_define` does in an rc file."""
        _library.define(self._opened(), name, expression)

    def load_rc(self, path: FilePath) -> None:
        _library.load_rc(self._opened(), os.fsencode(path))

    def load_machine(self, model: str) -> None:
        _library.load_machine(self._opened(), model)

    def verify(self) -> None:
        """Reads every event, and raises Error if any is damaged."""
        _library.verify(self._opened())

    def report(self, by: Names | None = None, *, filter: str | None = None,
               metrics: Names | None = None, sort: str | None = None,
               limit: int | None = None) -> Report:
        """The table of `mobj report`: NAME and NAME_label for each object, then the metrics.

        `sort` is a metric or "name", and a - before it turns the order round. It has all its rows
        unless `limit` is given, and without `by` one row of totals.
        """
        return Report(partial(_library.report, self._opened(), joined(by), filter, joined(metrics),
                              sort, checked_count("limit", limit, 32)))

    def events(self, by: Names | None = None, *, filter: str | None = None,
               metrics: Names | None = None, columns: Names | None = None) -> Table:
        """A row for each event, with the columns of `mobj export`.

        `by` adds each object's key and label, and `metrics` adds cost_NAME. `columns`, which are
        tokens or expressions, replace the usual tokens.
        """
        return Table(partial(_library.events, self._opened(), joined(by), filter, joined(metrics),
                             joined(columns)))

    def diagnose(self, *, filter: str | None = None) -> dict[str, Any]:
        """What `mobj diagnose --format json` prints, with every finding."""
        return dict(json.loads(_library.diagnose(self._opened(), filter)))

    def info(self) -> dict[str, Any]:
        """What `mobj info --format json` prints, and the expression of each object."""
        return dict(json.loads(_library.info(self._opened())))


def open(*paths: Paths, machine: str | None = None, rc: Paths = (),
         define: Mapping[str, str] | None = None, threads: int | None = None,
         memory_limit: int | None = None) -> Experiment:
    """Opens files as one experiment, and loads the machine, the rc files and the definitions.

    No .er.rc is read unless `rc` names it. A question uses every CPU and most of the free memory,
    unless `threads` and `memory_limit` (bytes) say otherwise.
    """
    handle = _library.open_files(*(path for some in paths for path in listed_paths(some)))
    _library.limit(handle, checked_count("threads", threads, 32),
                   checked_count("memory_limit", memory_limit, 64))
    experiment = Experiment(handle)
    if machine is not None:
        experiment.load_machine(machine)
    for path in listed_paths(rc):
        experiment.load_rc(path)
    for name, expression in (define or {}).items():
        experiment.define(name, expression)
    return experiment
