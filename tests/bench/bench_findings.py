"""How often each sample gets its finding first, its fixed version none of that kind, and how much
faster following the advice makes it."""
import json
import os
import re
from pathlib import Path

from measure import BUILD, MOBJ, Run, Skip, compare, peer, print_table, timed

RUNS = 20
SOURCES = Path(__file__).resolve().parents[2] / "samples"
SAMPLES = {
    "false_sharing": "false-sharing",
    "spin_counter": "spin",
    "global_lock": "lock-contention",
    "hidden_lock": "lock-contention",
    "stall": "stall",
    "slow_holder": "lock-contention",
    "serial_stage": "serial",
    "wake_storm": "wake-storm",
    "hot_row": "blocked",
    "column_walk": "stride",
    "scattered_list": "pointer-chase",
    "wide_struct": "layout",
    "table_lookup": "random-access",
}


def command(name: str, *options: str) -> list[Path | str]:
    return [BUILD / "samples" / name, "--seconds", "1", *options]


def findings(name: str, *options: str) -> list[dict]:
    timed(MOBJ, "record", "-o", "sample.mobj", "--force", *command(name, *options))
    return json.loads(timed(MOBJ, "diagnose", "sample.mobj", "--format", "json").output)["findings"]


def kinds(name: str, *options: str) -> list[str]:
    return [finding["kind"] for finding in findings(name, *options)]


def rate(run: Run) -> float:
    """The work a second that a sample prints. One that prints none does a fixed amount."""
    printed = re.search(r"^([\d.]+) .* a second", run.output, re.M)
    return float(printed[1]) if printed else 1 / run.seconds


def speedup(before: list[Path | str], after: list[Path | str]) -> str:
    slow, fast = map(rate, compare(before, after, runs=3, key=rate))
    return f"{fast / slow:.1f}x"


def with_printed_struct() -> str:
    """Builds wide_struct.c as it is, and with its struct replaced by the one that mobj prints."""
    printed = findings("wide_struct")[0]["evidence"]["proposed_layout"]
    source = (SOURCES / "wide_struct.c").read_text()
    versions = {"as_it_is": source,
                "as_printed": re.sub(r"struct account \{.*?\};\n", printed, source, 1, re.S)}
    for name, text in versions.items():
        Path(f"{name}.c").write_text(text)
        timed(peer("cc"), "-O2", "-D_GNU_SOURCE", "-I", SOURCES, f"{name}.c", "-o", name)
    return speedup(["./as_it_is", "--seconds", "1"], ["./as_printed", "--seconds", "1"])


def run() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Skip("needs two CPUs")
    print_table((f"of {RUNS} runs", "kind", "found first", "gone when fixed", "the fix gains"),
                *((name, kind, sum(kinds(name)[:1] == [kind] for _ in range(RUNS)),
                   sum(kind not in kinds(name, "--fixed") for _ in range(RUNS)),
                   speedup(command(name), command(name, "--fixed")))
                  for name, kind in SAMPLES.items()))
    print(f"wide_struct, rebuilt with the struct that diagnose prints: {with_printed_struct()}")
