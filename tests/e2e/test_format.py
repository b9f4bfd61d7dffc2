"""Experiments that a release wrote still give the answers that it gave.

tests/format/vN/ has that release's files, and answers.jsonl: a command and its result on each line.
Its scripts/ are what a user wrote for that release. Never regenerate any of them.
A later release may add to an answer, but not take from it or change it.
"""
import csv
import hashlib
import io
import json
import lzma
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import ROOT, mobj, mobj_json

VERSIONS = sorted((ROOT / "tests/format").iterdir())


def unpack(version):
    for packed in version.glob("*.xz"):
        Path(packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    for script in version.glob("scripts/*"):
        shutil.copy(script, ".")


def kept_part(now, then):
    """`now` without the keys that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: kept_part(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [kept_part(*pair) for pair in zip(now, then)]
    return now


def column_digests(*arguments):
    """A hash of each column of an export, so that every event counts."""
    header, *rows = csv.reader(io.StringIO(mobj(*arguments, "--format", "csv").stdout))
    return {name: hashlib.sha256("\n".join(sorted(cells)).encode()).hexdigest()[:12]
            for name, cells in zip(header, zip(*rows))}


def answer(command):
    return column_digests(*command) if command[0] == "export" else mobj_json(*command)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda version: version.name)
def test_a_released_file_gives_the_same_answers(version):
    unpack(version)
    before = {path: path.read_bytes() for path in Path().glob("*.mobj")}
    for line in (version / "answers.jsonl").read_text().splitlines():
        command, then = json.loads(line)
        assert kept_part(answer(command), then) == then, command
    assert before and all(path.read_bytes() == content for path, content in before.items())


def test_a_file_from_a_later_release_is_refused_by_name():
    unpack(VERSIONS[-1])
    database = sqlite3.connect("traced.mobj")
    database.execute("PRAGMA user_version = 99")
    database.close()
    assert "newer mobj" in mobj("info", "traced.mobj", status=1).stderr
