"""The data set that the benchmarks share, made on first use. dataset_tool.c describes it."""
import subprocess

from measure import BUILD, WORK

SAMPLES = 20_000_000
TOOL = BUILD / "tests" / "dataset_tool"


def experiment(samples=SAMPLES, stacks=False):
    """The path of an experiment, with or without a call stack on each sample."""
    kind = "stacks" if stacks else "plain"
    path = WORK / f"{kind}-{samples}.mobj"
    if not path.exists() or path.stat().st_mtime < TOOL.stat().st_mtime:
        subprocess.run([TOOL, kind, str(samples), path], check=True)
    return path


def csv(samples=SAMPLES):
    """The path of the same samples as CSV."""
    path = WORK / f"samples-{samples}.csv"
    if not path.exists():
        partial = path.with_suffix(".partial")
        with open(partial, "wb") as output:
            subprocess.run([TOOL, "csv", str(samples)], stdout=output, check=True)
        partial.rename(path)
    return path
