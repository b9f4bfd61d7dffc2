"""What the tests of `mobj record` share."""
import contextlib
import os
import signal
import subprocess
import time

import pytest

from harness import MOBJ, mobj, mobj_json, program, report, run
from harness import need  # noqa: F401  (for the tests that import it from here)

FILE = "run.mobj"
CLOCK = ("--source", "clock")  # so that a machine with a PMU gives the same kind of samples


def cases():
    return program("record_cases.c", "-ldl")


def info(file=FILE):
    summary = mobj_json("info", file)
    return {**summary, **summary["experiments"][0]}


def total(metric, condition="1", file=FILE):
    return report(file, "Experiment", "--metrics", metric, "--filter", condition)["total"][metric]


def rows(by, metric, condition="1"):
    """A metric by label, largest first, without the rows where it is 0."""
    sums = {}
    for row in report(FILE, by, "--metrics", metric, "--sort", metric, "--limit", "0",
                      "--filter", condition)["rows"]:
        label = tuple(row["labels"]) if "," in by else row["labels"][0]
        sums[label] = sums.get(label, 0) + row[metric]
    return {label: value for label, value in sums.items() if value}


def counted():
    """The samples on the two variables that record_cases.c counts in."""
    found = rows("DataObject", "samples")
    return found.get("first_count", 0), found.get("second_count", 0)


def without_perf_events():
    """A prefix for a command."""
    denier = program("agent_without_perf.c")
    if run(denier, "true", status=None).returncode:
        pytest.skip("seccomp filters cannot be installed")
    return denier


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


def has_recorded(metric, least=1, condition="1"):
    """Whether the file, which may still be growing or not yet exist, has so much of a metric."""
    readable = mobj("report", FILE, "--by", "Experiment", "--metrics", metric, status=None)
    return readable.returncode == 0 and (total(metric, condition) or 0) >= least


class Running(subprocess.Popen):
    def order(self, letters):
        """Has `record_cases obey` do something, and returns when it has."""
        self.stdin.write(letters)
        self.stdin.flush()
        assert self.stdout.read(len(letters)) == letters

    def hear(self, words):
        heard = ""
        while words not in heard:
            line = self.stderr.readline()
            assert line, heard
            heard += line

    def finish(self, status=0):
        """Ends its input, and returns the rest of its messages."""
        self.stdin.close()
        messages = self.stderr.read()
        assert self.wait(60) == status and "Sanitizer" not in messages, messages
        return messages


@contextlib.contextmanager
def running(*command, **options):
    """A command in a process group of its own, of which nothing outlives the block."""
    pipe = subprocess.PIPE
    with Running([str(word) for word in command], stdin=pipe, stdout=pipe, stderr=pipe, text=True,
                 start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def recording(*arguments, **options):
    return running(MOBJ, "record", "-o", FILE, *arguments, **options)
