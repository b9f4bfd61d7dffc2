"""Times whole processes for the benchmarks."""
import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MOBJ_BUILD", ROOT / "build")).resolve()
MOBJ = BUILD / "mobj"
WORK = BUILD / "bench"  # generated data stays here between runs; it is the current folder
CONDA = Path(os.environ.get("MOBJ_CONDA", Path.home() / ".cache/mobj/conda"))


def round_count(usual):
    return int(os.environ.get("MOBJ_ROUNDS", usual))


class Skip(Exception):
    """This machine cannot run the benchmark, for the reason given."""


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def peer(name):
    """A program named by MOBJ_<NAME>, or in its own environment of tools/conda.sh, or on PATH."""
    setting = f"MOBJ_{name.upper()}"
    path = (os.environ.get(setting) or shutil.which(CONDA / name / "bin" / name)
            or shutil.which(name))
    if not path:
        raise Skip(f"{name} is not on PATH, and {setting} is not set")
    return path


def timed(*command, **options):
    """Runs a command once. GNU time reads its peak memory, which a fork of Python would inflate."""
    # Files in memory: rewriting one on disk can wait for the disk, for longer than a query takes.
    with open(os.memfd_create("usage")) as usage, \
            open(os.memfd_create("errors"), errors="replace") as errors:
        report = f"/proc/{os.getpid()}/fd/{usage.fileno()}"
        words = [peer("time"), "-o", report, "-f", "%M %U %S", *command]
        started = time.perf_counter()
        done = subprocess.run([str(word) for word in words], stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=errors, **options)
        seconds = time.perf_counter() - started
        errors.seek(0)
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        peak_kb, user, system = usage.read().split()
    return Run(seconds, float(user) + float(system), int(peak_kb) / 1024,
               done.stdout.decode(errors="replace"))


def warm(*files: Path) -> None:
    """Reads files whole. A run that finds only parts in the page cache keeps reading ahead."""
    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)


def compare(*commands, runs=5, key=lambda run: run.seconds):
    """Runs the commands in turn, after a round to warm up. Returns each one's median run."""
    rounds = [[timed(*command) for command in commands] for _ in range(runs + 1)][1:]
    medians = []
    for column in zip(*rounds):
        middle = statistics.median_low(map(key, column))
        medians.append(next(run for run in column if key(run) == middle))
    return medians


def print_table(*rows):
    """The first row is the heading."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    for first, *rest in rows:
        cells = [str(cell).rjust(width) for cell, width in zip(rest, widths[1:])]
        print("  ".join([str(first).ljust(widths[0]), *cells]))
    print(flush=True)
