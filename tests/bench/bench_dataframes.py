"""20 million events into pandas and Polars: by the Python package, and through CSV."""
import os
import subprocess
from pathlib import Path

import dataset
from measure import MOBJ, ROOT, WORK, Skip, print_table, timed

CONDA = Path(os.environ.get("MOBJ_CONDA", Path.home() / ".cache/mobj/conda")) / "dataframes"
SITE = WORK / "site"

# The clock starts after the imports. Both ways give every column of the CSV.
PROGRAM = """
import sys, time, mobj, pandas, polars, pyarrow
file = sys.argv[1]
started = time.perf_counter()
frame = {}
print(time.perf_counter() - started, *frame.shape, frame["WEIGHT"].sum())
"""
DIRECT = {"pandas": "mobj.open(file).events().to_pandas()",
          "Polars": "mobj.open(file).events().to_polars()"}
# Each library's fastest reader.
FROM_CSV = {"pandas": "pandas.read_csv(file, engine='pyarrow', dtype_backend='pyarrow')",
            "Polars": "polars.read_csv(file)"}


def install():
    if not (CONDA / "installed").exists():
        raise Skip("pandas and Polars are not installed: that takes micromamba and conda-forge")
    subprocess.run([CONDA / "bin/python", "-m", "pip", "install", "-qq", "--no-build-isolation",
                    "--no-index", "--upgrade", "--target", SITE, f"-Cbuild-dir={WORK}/wheel", ROOT],
                   env={**os.environ, "PATH": f"{os.environ['PATH']}:{CONDA}/bin"}, check=True)


def load(expression, file):
    done = timed(CONDA / "bin/python", "-c", PROGRAM.format(expression), file,
                 env={**os.environ, "PYTHONPATH": str(SITE)})
    seconds, *answer = done.output.split()
    return float(seconds), done.peak_mb, answer


def run():
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 16 << 30:
        raise Skip("reading the CSV takes a machine with 16 GiB of memory")
    install()
    file, text = dataset.experiment(), WORK / "events.csv"
    rows = [("20M events", "direct s", "MB", "export s", "read_csv s", "MB", "faster")]
    try:
        export = timed(MOBJ, "export", file, "-o", text).seconds
        for library, expression in DIRECT.items():
            direct, memory, answer = sorted(load(expression, file) for _ in range(3))[1]
            reading, csv_memory, csv_answer = load(FROM_CSV[library], text)
            if answer != csv_answer:
                raise RuntimeError(f"{library}: the frames differ: {answer} and {csv_answer}")
            rows.append((library, f"{direct:.2f}", f"{memory:.0f}", f"{export:.1f}",
                         f"{reading:.1f}", f"{csv_memory:.0f}",
                         f"{(export + reading) / direct:.1f}x"))
    finally:
        text.unlink(missing_ok=True)
    print_table(*rows)
