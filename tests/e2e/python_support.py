"""Installs the Python package as a user would, and runs programs that use it."""
import functools
import json
import os
import shutil
import sqlite3
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, conda_tool, open_folder, run, tool

without_sanitizers = pytest.mark.skipif(SANITIZED, reason="pip builds its own, plain library")


@functools.cache
def installed_package():
    """The folder into which pip has put it, from a git URL of the files as they are now."""
    python = conda_tool("dataframes", "python")
    source, site = (Path(open_folder().name) / name for name in ("source", "site"))
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(
        ".git", "build*", "node_modules", "tests"))
    git = [tool("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run(*git, *command)
    run(python, "-m", "pip", "install", "--no-build-isolation", "--no-index", "--target", site,
        "-Csetup-args=-Dbuildtype=plain", f"git+file://{source}", timeout=900,
        env={**os.environ, "PATH": f"{os.environ['PATH']}:{python.parent}"})
    shutil.rmtree(source)
    return site


def python_settings(environment):
    """For a program of one of the environments of tools/conda.sh."""
    folder = conda_tool(environment, "python").parent
    return {**os.environ, "PYTHONPATH": str(installed_package()), "SPARK_LOCAL_IP": "127.0.0.1",
            "PATH": f"{folder}:{os.environ['PATH']}", "JAVA_HOME": str(folder.parent / "lib/jvm"),
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}  # for a quick start


def python(code, *arguments, environment="dataframes", **options):
    """Runs the code with `files` as its arguments, and returns what it leaves in `result`."""
    program = ("import json, sys\nimport mobj\nfiles = sys.argv[1:]\nresult = None\n"
               f"{textwrap.dedent(code)}\nprint(json.dumps(result, default=int))")
    done = run("python", "-c", program, *arguments, env=python_settings(environment), **options)
    return json.loads(done.stdout.splitlines()[-1])


def damage_events(file):
    """Changes a byte of a column, which opening the file does not read."""
    with sqlite3.connect(file) as database:
        place, data = database.execute(
            "SELECT rowid, bytes FROM event_columns ORDER BY length(bytes) DESC").fetchone()
        database.execute("UPDATE event_columns SET bytes = ? WHERE rowid = ?",
                         (data[:9] + bytes([data[9] ^ 1]) + data[10:], place))
    database.close()
