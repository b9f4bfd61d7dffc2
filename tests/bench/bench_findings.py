"""How often diagnose puts the right finding first, and how often it gives a false one.

MOBJ_PART=1/2 takes a balanced half of the settings, and 3/4 a quarter. MOBJ_KEEP=FOLDER keeps the
recordings, and records only those that it lacks, for MOBJ_SECONDS at most.
"""
import json
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import MOBJ, ROOT, Skip, compare, peer, print_table, timed
from scoreboard.recordings import FACTORS, Trial, plan, prepare, record_missing, recording
from scoreboard.verdicts import Verdict, judge, printed_rate


def chosen_trials() -> list[Trial]:
    part = re.fullmatch(r"([1-4])/([124])", os.environ.get("MOBJ_PART", "1/1"))
    if not part or part[1] > part[2]:
        sys.exit("MOBJ_PART must be a half or a quarter, such as 1/2 or 3/4")
    trials = plan(int(part[1]) - 1, int(part[2]))
    if os.geteuid() != 0:
        print("Only root can record in the settings for root, so they are left out.")
        trials = [trial for trial in trials if trial.user != "root"]
    return trials


def out_of(verdicts: list[Verdict], counts: Callable[[Verdict], bool]) -> str:
    count = sum(map(counts, verdicts))
    return f"{count}/{len(verdicts)} {count / len(verdicts):6.1%}" if verdicts else ""


def score(name: str, verdicts: list[Verdict]) -> tuple[str, ...]:
    faulty = [verdict for verdict in verdicts if verdict.trial.case.kind]
    healthy = [verdict for verdict in verdicts if not verdict.trial.case.kind]
    return (name, out_of(faulty, lambda verdict: verdict.is_right),
            *(out_of(runs, lambda verdict: verdict.is_false)
              for runs in (faulty, healthy, verdicts)))


def print_scores(verdicts: list[Verdict]) -> None:
    def where(test: Callable[[Trial], bool]) -> list[Verdict]:
        return [verdict for verdict in verdicts if test(verdict.trial)]

    kinds = sorted({verdict.trial.case.kind or "" for verdict in verdicts} - {""})
    print_table(
        ("", "right first", "false, faulty", "false, healthy", "false, all"),
        *(score(kind, where(lambda trial: trial.case.kind == kind)) for kind in kinds),
        *(score(group, where(lambda trial: trial.case.group == group))
          for group in ("fresh", "known", "real")),
        *(score(choice, where(lambda trial: choice in (trial.compiler, trial.level, trial.user)))
          for factor in FACTORS for choice in factor),
        score("all", verdicts))


def print_gains(verdicts: list[Verdict]) -> None:
    rates = {verdict.trial.name: verdict.rate for verdict in verdicts}
    gains: dict[str, list[float]] = {}
    for verdict in verdicts:
        name = verdict.trial.case.name
        fixed = rates.get(verdict.trial.name.replace(name, f"{name}.fixed", 1))
        if verdict.rate and fixed and verdict.trial.level == "-O2":
            gains.setdefault(name, []).append(fixed / verdict.rate)
    print_table(("at -O2, while recorded", "the fix gains"),
                *((name, f"{statistics.median(gains[name]):.1f}x") for name in sorted(gains)))


def print_gain_of_printed_struct() -> None:
    """Builds wide_struct.c as it is, and with its struct replaced by the one that mobj prints."""
    def build(name: str, source: str) -> list[str]:
        Path(f"{name}.c").write_text(source)
        timed(peer("cc"), "-O2", "-g", "-I", ROOT / "samples", f"{name}.c", "-o", name)
        return [f"./{name}", "--seconds", "1"]

    source = (ROOT / "samples/wide_struct.c").read_text()
    before = build("as_it_is", source)
    timed(MOBJ, "record", "-o", "sample.mobj", "--force", *before)
    diagnosis = json.loads(timed(MOBJ, "diagnose", "sample.mobj", "--format", "json").output)
    printed = diagnosis["findings"][0]["evidence"]["proposed_layout"]
    after = build("as_printed", re.sub(r"struct account \{.*?\};\n", printed, source, 1, re.S))
    slow, fast = (printed_rate(run.output) for run in
                  compare(before, after, runs=3, key=lambda run: printed_rate(run.output)))
    print(f"wide_struct, rebuilt with the struct that diagnose prints: {fast / slow:.1f}x")


def score_in(folder: Path) -> None:
    trials = chosen_trials()
    prepare(trials, folder)
    left = record_missing(trials, folder, float(os.environ.get("MOBJ_SECONDS", "inf")))
    verdicts = [judge(trial, folder) for trial in trials if recording(trial, folder).exists()]
    print(*sorted(str(verdict) for verdict in verdicts if verdict.is_flawed), "", sep="\n")
    print_gains(verdicts)
    print_scores(verdicts)
    if left:
        print(f"{left} of {len(trials)} are not recorded yet; run this again to go on.")


def run() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Skip("needs two CPUs")
    if "MOBJ_KEEP" in os.environ:
        score_in(ROOT / os.environ["MOBJ_KEEP"])
        return
    with tempfile.TemporaryDirectory() as folder:
        score_in(Path(folder))
    print_gain_of_printed_struct()
