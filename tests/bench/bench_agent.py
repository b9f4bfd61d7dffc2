"""What the agent costs: --heap beside heaptrack, --sync and the signal source beside native."""
import re

from measure import MOBJ, ROOT, Skip, compare, peer, print_table, timed

PYTHON_WORK = """
import json, time
start = time.perf_counter()
rows = [{"id": i, "name": "n" * (i % 900), "tags": list(range(i % 90))} for i in range(20000)]
for _ in range(3):
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
print(time.perf_counter() - start)
"""


def own_time(run):
    """The programs time themselves, which leaves out the start and end of each tool."""
    return float(re.search(r"^\d+\.\d+$", run.output, re.MULTILINE)[0])


def recorded(*options):
    return MOBJ, "record", "-o", "agent.mobj", "--force", *options, "--"


def times(*commands):
    runs = compare(*commands, key=own_time)
    return [own_time(run) for run in runs], runs


def heap():
    heaptrack = peer("heaptrack"), "-o", "heaptrack-output"
    rows = [("--heap", "native", "mobj", "heaptrack", "added, of heaptrack's", "recorder")]
    for mode, name in ("malloc", "malloc and free"), ("wrapper", "through a wrapper"):
        loop = "./agent_loops", mode
        (native, ours, theirs), runs = times((*loop, 5_000_000),
                                             (*recorded("--heap"), *loop, 5_000_000),
                                             (*heaptrack, *loop, 300_000))
        rows.append((name, f"{native:.1f} ns", f"{ours:.1f} ns", f"{theirs:.1f} ns",
                     f"{(ours - native) / (theirs - native):.0%}", f"{runs[1].peak_mb:.0f} MB"))
    print_table(*rows)


def locks():
    rows = [("uncontended lock and unlock", "native", "--sync", "ratio")]
    for kind in "mutex", "rwlock", "spin", "semaphore":
        loop = "./agent_loops", kind, 10_000_000
        (native, ours), _ = times(loop, (*recorded("--sync"), *loop))
        rows.append((kind, f"{native:.1f} ns", f"{ours:.1f} ns", f"{ours / native:.2f}x"))
    print_table(*rows)


def python():
    work = peer("python3"), "-c", PYTHON_WORK
    ways = {"--heap": ["--heap"], "--source signal": ["--source", "signal"]}
    (native, *others), _ = times(work, *[(*recorded(*options), *work) for options in ways.values()])
    print_table(("python3", "time", "slowdown"), ("native", f"{native:.2f} s", ""),
                *[(name, f"{time:.2f} s", f"{time / native - 1:+.1%}")
                  for name, time in zip(ways, others)])


def run():
    timed(peer("gcc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-I", ROOT / "samples",
          ROOT / "tests/programs/agent_loops.c", "-o", "agent_loops")
    for part in heap, locks, python:
        try:
            part()
        except Skip as reason:
            print(f"{part.__name__} skipped: {reason}\n")
