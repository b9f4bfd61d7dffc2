"""The same queries on 20 and on 200 million samples: time for each sample, and peak memory."""
import shutil

import dataset
from bench_query import mobj_query, queries
from measure import WORK, Skip, compare, print_table, warm

FACTOR = 10
NEEDED_BYTES = 6 << 30


def scale_up(spread: str) -> None:
    small = dataset.experiment(spread=spread)
    large = dataset.experiment(FACTOR * dataset.SAMPLES, spread=spread)
    rows = [(spread, "20M ms", "200M ms", "time a sample", "20M MB", "200M MB")]
    try:
        warm(small, large)
        for name, query in queries(small).items():
            # The large recording is ten times as long, and so is the range of time asked of it.
            longer = {key: value.replace("000000000", "0000000000") if key == "where" else value
                      for key, value in query.items()}
            less, more = compare(mobj_query(small, **query), mobj_query(large, **longer), runs=3)
            rows.append((name.replace("40 s", "40%"), f"{less.seconds * 1e3:.0f}",
                         f"{more.seconds * 1e3:.0f}",
                         f"{more.seconds / FACTOR / less.seconds:.2f}x",
                         f"{less.peak_mb:.0f}", f"{more.peak_mb:.0f}"))
    finally:
        large.unlink()
    print_table(*rows)


def run():
    if shutil.disk_usage(WORK).free < NEEDED_BYTES:
        raise Skip(f"it needs {NEEDED_BYTES >> 30} GiB of disk")
    for spread in dataset.SPREADS:
        scale_up(spread)
