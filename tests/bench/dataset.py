"""The data sets that the benchmarks share, made on first use. dataset_tool.c describes them."""
import subprocess
from pathlib import Path

from measure import BUILD, WORK

SAMPLES = 20_000_000
SPREADS = ("zipf", "spiked")
TOOL = BUILD / "tests" / "dataset_tool"


def experiment(samples: int = SAMPLES, stacks: bool = False, spread: str = "zipf") -> Path:
    """The path of an experiment, with or without a call stack on each sample."""
    kind = "stacks" if stacks else "plain"
    path = WORK / f"{spread}-{kind}-{samples}.mobj"
    if not path.exists() or path.stat().st_mtime < TOOL.stat().st_mtime:
        subprocess.run([TOOL, kind, str(samples), path, spread], check=True)
    return path


def csv(spread: str) -> Path:
    """The path of the same samples as CSV."""
    path = WORK / f"{spread}-{SAMPLES}.csv"
    if not path.exists():
        partial = path.with_suffix(".partial")
        with open(partial, "wb") as output:
            subprocess.run([TOOL, "csv", str(SAMPLES), spread], stdout=output, check=True)
        partial.rename(path)
    return path
