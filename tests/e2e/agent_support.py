"""What the tests of the agent share."""
from harness import program, report

SIGNAL = ("--source", "signal")
EVERYTHING = (*SIGNAL, "--heap", "--sync=all")


def table(by, metric, *arguments):
    """One metric of run.mobj by the rows' labels, without the rows where it is 0."""
    rows = report("run.mobj", by, "--metrics", metric, "--limit", "0", *arguments)["rows"]
    sums = {}
    for row in rows:
        labels = tuple(row["labels"]) if "," in by else row["labels"][0]
        sums[labels] = sums.get(labels, 0) + row[metric]
    return {labels: value for labels, value in sums.items() if value}


def other_allocator():
    return program("agent_allocator.cc", "-shared", "-fPIC", "-fno-builtin")


def preloading(library):
    """A prefix that puts a library behind the agent, in the program but not in mobj."""
    return "sh", "-c", 'LD_PRELOAD="$LD_PRELOAD:$0" exec "$@"', library
