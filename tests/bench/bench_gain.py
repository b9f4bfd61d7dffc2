"""The gains that `scale` predicts and `try` measures, beside those of fixes made by hand.

MOBJ_GAIN_CASES, a list of names with commas, picks some rows.
"""
import json
import os
import re
import shutil
import statistics

from measure import BUILD, MOBJ, ROOT, Skip, peer, print_table, timed

ROUNDS = 5
NULL_TRIALS = 20
RATE = "([0-9]+) million"
FAULTY = ["atomics", "stores", "histogram", "rare", "counter", "lock", "heap", "mix", "churn"]
HARMLESS = ["arithmetic", "readers", "uneven", "serial"]
SAMPLES = ["false_sharing", "spin_counter", "hidden_lock", "global_lock", "rare_writer"]
TRIALS = {"huge-pages": "scatter", "pad-heap": "heap", "arenas": "churn"}


def is_picked(name):
    return name in os.environ.get("MOBJ_GAIN_CASES", name).split(",")


def cost_of(command, measure):
    """Time for a unit of work."""
    done = timed(*command)
    rate = re.search(RATE, done.output)
    return measure(done) / (float(rate[1]) * done.seconds if rate else 1)


def ratio_after_fix(faulty, fixed, measure):
    return statistics.median(cost_of(fixed, measure) / cost_of(faulty, measure)
                             for _ in range(ROUNDS))


def predicted(command, *options):
    """The findings with a gain, or why there are none. Each program here has one fault."""
    shutil.rmtree("scale", ignore_errors=True)
    result = json.loads(timed(MOBJ, "scale", "--cpus", "1,2", "--repeat", ROUNDS, "-o", "scale",
                              "--format", "json", *options, "--", *command).output)
    findings = [finding for finding in result["findings"] if finding["gain"] is not None]
    return findings, (result["why_no_gain"] or "no finding")[:28]


def gain_row(name, faulty, fixed, *options):
    findings, why_none = predicted(faulty, *options)
    real = 1 - ratio_after_fix(faulty, fixed, lambda run: run.cpu_seconds)
    if not findings:
        return name, why_none, "", "", "", f"{real:.0%}", "no"
    gain, top = sum(finding["gain"] for finding in findings), findings[0]
    return (name, top["kind"], f"{top['share']:.0%}", f"{gain:.0%}",
            f"{top['gain_low']:.0%}-{top['gain_high']:.0%}", f"{real:.0%}",
            "yes" if abs(gain - real) <= 0.1 else "no")


def sample_row(name):
    command = [BUILD / "samples" / name, "--seconds", 0.3]
    options = ("--work", RATE) if re.search(RATE, timed(*command).output) else ()
    return gain_row(name, command, [*command, "--fixed"], *options)


def harmless_row(name, *words):
    findings, why_none = predicted(["./gain_cases", *words])
    return name, f"{sum(finding['gain'] for finding in findings):.0%}", "" if findings else why_none


def tried(trial, *command):
    return json.loads(timed(MOBJ, "try", trial, "--format", "json", "--", *command).output)[
        "trials"][0]


def trial_row(trial, case):
    result = tried(trial, "./gain_cases", case)
    by_hand = 1 / ratio_after_fix(["./gain_cases", case], ["./gain_cases", case, "fixed"],
                                  lambda run: run.seconds)
    return (trial, case, result["verdict"], f"{result['speedup']:.2f}x",
            f"{result['speedup_low']:.2f}-{result['speedup_high']:.2f}", f"{by_hand:.2f}x")


def run():
    if len(os.sched_getaffinity(0)) < 2:
        raise Skip("needs two CPUs")
    os.sched_setaffinity(0, sorted(cpus := os.sched_getaffinity(0))[:2])
    timed(peer("gcc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-I", ROOT / "samples",
          ROOT / "tests/programs/gain_cases.c", "-o", "gain_cases")
    rows = [*map(sample_row, filter(is_picked, SAMPLES)),
            *(gain_row(name, ["./gain_cases", name], ["./gain_cases", name, "fixed"])
              for name in filter(is_picked, FAULTY))]
    print_table(("program", "finding", "share", "gain", "range", "real gain", "within 10"), *rows)
    print(f"{sum(row[-1] == 'yes' for row in rows)} of {len(rows)} are within 10 points\n")
    print_table(("harmless", "gain", ""),
                *(harmless_row(name, name) for name in filter(is_picked, HARMLESS)),
                *(harmless_row(f"{name}, fixed", name, "fixed", 3)
                  for name in ("atomics", "stores", "rare") if is_picked("fixed")))
    print_table(("trial", "program", "verdict", "speedup", "interval", "by hand"),
                *(trial_row(*pair) for pair in TRIALS.items() if is_picked(pair[0])))
    if is_picked("null"):
        same = sum(tried("pad-heap", "./gain_cases", "arithmetic", 0.2)["verdict"].startswith("no")
                   for _ in range(NULL_TRIALS))
        print(f"a trial that changes nothing: no difference in {same} of {NULL_TRIALS}\n")
    os.sched_setaffinity(0, cpus)
