"""Runs every bench_NAME.py, or those named on the command line."""
import importlib
import os
import sys
from pathlib import Path

import measure


def main():
    known = sorted(path.stem[len("bench_"):] for path in Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:]:
        if name not in known:
            sys.exit(f"no benchmark is named {name}; there are: {', '.join(known)}")
    measure.WORK.mkdir(exist_ok=True)
    os.chdir(measure.WORK)
    for name in sys.argv[1:] or known:
        benchmark = importlib.import_module(f"bench_{name}")
        print(f"== {name}: {benchmark.__doc__.splitlines()[0]}", flush=True)
        try:
            benchmark.run()
        except measure.Skip as reason:
            print(f"skipped: {reason}\n")


if __name__ == "__main__":
    main()
