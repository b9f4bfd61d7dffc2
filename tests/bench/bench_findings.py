"""How often each sample gets its finding first, and its fixed version none of that kind."""
import json
import os

from measure import BUILD, MOBJ, Skip, print_table, timed

RUNS = 20
SAMPLES = {"false_sharing": "false-sharing", "spin_counter": "spin",
           "global_lock": "lock-contention", "hidden_lock": "lock-contention", "stall": "stall"}


def kinds(name, *options):
    timed(MOBJ, "record", "-o", "sample.mobj", "--force", BUILD / "samples" / name, *options)
    diagnosis = json.loads(timed(MOBJ, "diagnose", "sample.mobj", "--format", "json").output)
    return [finding["kind"] for finding in diagnosis["findings"]]


def run():
    if len(os.sched_getaffinity(0)) < 2:
        raise Skip("needs two CPUs")
    print_table((f"of {RUNS} runs", "kind", "found first", "gone when fixed"),
                *((name, kind, sum(kinds(name)[:1] == [kind] for _ in range(RUNS)),
                   sum(kind not in kinds(name, "--fixed") for _ in range(RUNS)))
                  for name, kind in SAMPLES.items()))
