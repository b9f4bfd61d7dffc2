"""What recording costs the program, beside perf record, and the recorder's memory."""
import json
import random
import re
import statistics
import subprocess
import sys

from measure import BUILD, MOBJ, ROOT, WORK, peer, print_table, round_count, timed

ROUNDS = round_count(15)
SQL = ("create table t as with recursive n(i) as (select 1 union all select i + 1 from n where "
       "i < 2000000) select i, i * 7919 % 100003 as k from n; create index by_k on t(k); "
       "select count(*) from t a join t b on a.k = b.i")
PYTHON = "d = {}\nfor i in range(16_000_000): d[i % 100_000] = str(i)"
# The program is timed inside the profiler, whose start and finish are shown apart.
STOPWATCH = "bash", "-c", 'TIMEFORMAT="took %R %U %S"; { time "$@" >/dev/null; } 2>&1', "-"


def recorders():
    """Plain, under mobj, and under perf at the same rate, with stacks copied as mobj's are."""
    perf = peer("perf"), "record", "-q", "-o", "record.data", "-e", "cpu-clock", "-F", "1000"
    return [(), (MOBJ, "record", "--force", "-o", "record.mobj", "--"),
            (*perf, "--call-graph", "dwarf", "--")]


def program_wall(run):
    return float(re.search(r"took (\S+)", run.output)[1])


def program_cpu(run):
    return sum(map(float, re.search(r"took \S+ (\S+) (\S+)", run.output).groups()))


def throughput(run):
    return float(re.search(r"(\d+) requests a second", run.output)[1])


def change(value, plain):
    return f"{100 * (value / plain - 1):+.1f}%"


def slowdown(recorded, plain):
    """A neighbour on the host can halve the speed for seconds, so runs are compared in pairs."""
    ratios = [program_wall(one) / program_wall(other) for one, other in zip(recorded, plain)]
    low, middle, high = (100 * (ratio - 1) for ratio in statistics.quantiles(ratios, n=4))
    return f"{middle:+.1f}% ({low:+.0f} to {high:+.0f})"


def compressible_file():
    path, words = WORK / "words.txt", random.Random(1)
    if not path.exists():
        numbers = (int(words.paretovariate(0.3)) % 50000 for _ in range(1000000))
        path.write_text(" ".join(f"w{number}" for number in numbers))
    return path


def real_programs():
    return {"sqlite3": (peer("sqlite3"), ":memory:", SQL),
            "python3": (sys.executable, "-c", PYTHON),
            "xz": (peer("xz"), "-c", compressible_file())}


def slowdowns():
    rows = [("program", "alone", "mobj", "perf record", "mobj's CPU", "start and finish", "peak")]
    for name, command in real_programs().items():
        rounds = [[timed(*prefix, *STOPWATCH, *command) for prefix in recorders()]
                  for _ in range(ROUNDS)]
        plain, mobj, perf = zip(*rounds)
        own_cpu = statistics.median(run.cpu_seconds - program_cpu(run) for run in mobj)
        ends = statistics.median(run.seconds - program_wall(run) for run in mobj)
        rows.append((name, f"{statistics.median(map(program_wall, plain)):.2f} s",
                     slowdown(mobj, plain), slowdown(perf, plain), f"{own_cpu:.2f} s",
                     f"{ends:.2f} s", f"{max(run.peak_mb for run in mobj):.0f} MB"))
    print_table(*rows)


def stalling_server():
    server = BUILD / "samples/stall", "--seconds", "12", "--after", "2", "--every", "4"
    rows = [("100 threads that stall", "requests a second", "mobj", "mobj --sync", "perf record")]
    plain, mobj, perf = recorders()
    for name, options in [("waiting for requests", ()), ("saturated", ("--think", "0"))]:
        prefixes = plain, mobj, (*mobj[:-1], "--sync", "--"), perf
        alone, *others = [throughput(timed(*prefix, *server, *options)) for prefix in prefixes]
        rows.append((name, f"{alone:,.0f}", *(change(other, alone) for other in others)))
    print_table(*rows)


def peak_memory():
    subprocess.run([peer("gcc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-I", ROOT / "samples",
                    ROOT / "tests/programs/switch_storm.c", "-o", "switch_storm"], check=True)
    sharing = BUILD / "samples/false_sharing", "--seconds"
    cases = {"2 s at 10 kHz": ("--rate", "10000", *sharing, "2"),
             "10 s at 10 kHz": ("--rate", "10000", *sharing, "10"),
             "1,000 threads": (BUILD / "samples/stall", "--threads", "1000", "--think", "0.05"),
             "a storm of switches": ("./switch_storm",)}
    rows = [("recording", "recorder's peak", "file")]
    for name, arguments in cases.items():
        run = timed(MOBJ, "record", "--force", "-o", "record.mobj", *arguments)
        size = (WORK / "record.mobj").stat().st_size / 2**20
        rows.append((name, f"{run.peak_mb:.0f} MB", f"{size:.1f} MB"))
    print_table(*rows)


def many_cpus():
    """Each program's own samples and stacks, replayed as if from many CPUs at 1 kHz each."""
    rows = [("replayed", "CPUs", "us a sample", "kept", "lost", "time kept", "behind", "peak")]
    for name, command in real_programs().items():
        for cpus in (32, 192):
            done = json.loads(timed(BUILD / "tests/replay_tool", cpus, 8, "replay.mobj",
                                    *command).output)
            rows.append((name, cpus, f"{done['recorder_cpu'] / done['written'] / 1e3:.1f}",
                         f"{done['written'] / done['sent']:.0%}", done["lost"],
                         f"{done['cpu'] / done['sent'] / 1e6:.1%}",
                         f"{done['behind'] / 1e9:.2f} s", f"{done['peak_kb'] / 1024:.0f} MB"))
    print_table(*rows)


def high_rate():
    rows = [("--rate 20000", "samples", "lost", "us a sample")]
    for name, command in real_programs().items():
        timed(MOBJ, "record", "--force", "-o", "record.mobj", "--rate", 20000, *command)
        info = json.loads(timed(MOBJ, "info", "record.mobj", "--format", "json").output)
        facts = info["experiments"][0]
        rows.append((name, f"{info['samples']:,}", facts["lost"],
                     f"{facts['recorder_cpu'] / info['samples'] / 1e3:.1f}"))
    print_table(*rows)


def run():
    slowdowns()
    high_rate()
    many_cpus()
    stalling_server()
    peak_memory()
