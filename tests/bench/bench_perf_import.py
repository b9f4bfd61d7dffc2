"""A perf.data of 1.5M memory samples on as many lines, reported by cache line, beside perf."""
import json
import random
import sys

from measure import MOBJ, ROOT, WORK, compare, peer, print_table, timed

sys.path.append(str(ROOT / "tests/e2e"))
from perf_writer import ROUND, Event, as_file  # noqa: E402

SAMPLES, CPUS, SAMPLES_IN_A_BUFFER = 1_500_000, 4, 2500
HEAP, CODE = 0x7f0000000000, 0x400000


def records(event):
    """As perf writes them: each CPU's buffer in turn, then the mark of a round."""
    chance = random.Random(1)
    lines = chance.sample(range(SAMPLES), SAMPLES)
    yield event.comm(None, "subject")
    yield event.mmap(None, CODE, 0x10000, "/no/such/subject", is_code=True)
    yield event.mmap(None, HEAP, 64 * SAMPLES, "//anon")
    for first in range(0, SAMPLES, CPUS * SAMPLES_IN_A_BUFFER):
        for cpu in range(CPUS):
            for index in range(first + cpu, first + CPUS * SAMPLES_IN_A_BUFFER, CPUS):
                yield event.sample(2000 * index, HEAP + 64 * lines[index], cpu=cpu, tid=100 + cpu,
                                   ip=CODE + 4 * chance.randrange(500),
                                   weight=chance.randrange(30, 600))
        yield ROUND


def run():
    perf, data = peer("perf"), WORK / "lines.perf.data"
    if not data.exists():
        event = Event()
        data.write_bytes(as_file([event], records(event)))
    theirs = timed(perf, "report", "-f", "-i", data, "--stdio", "--mem-mode",
                   "--sort", "dcacheline")
    their_lines = sum(line.lstrip()[:1].isdigit() for line in theirs.output.splitlines())
    ours, = compare([MOBJ, "report", data, "--by", "VA_Line", "--format", "json"], runs=3)
    assert json.loads(ours.output)["groups"] == their_lines == SAMPLES
    print_table(
        ["", "seconds", "CPU seconds", "peak MB"],
        *([name, f"{done.seconds:.2f}", f"{done.cpu_seconds:.2f}", f"{done.peak_mb:.0f}"]
          for name, done in [("perf report --mem-mode", theirs), ("mobj import + report", ours)]),
        ["perf / mobj", f"{theirs.seconds / ours.seconds:.1f}x",
         f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x", f"{theirs.peak_mb / ours.peak_mb:.1f}x"],
        ["target", "8x", "", "4x"])
