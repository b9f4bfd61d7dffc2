"""Every command that is recorded, with the right answer. The answers are model-labelled."""
from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from measure import ROOT

from .fresh import ANSWERS

SECONDS = "0.7"

# What a program really has besides. Such a finding is not false, nor does it count as right.
OTHER_FAULTS = {
    # The kernel's tracepoint counts their threads' contentions for the address space's locks.
    "arena_reset": ["kernel-lock"],
    "page_churn": ["kernel-lock"],
    "kernel_cases.give_back": ["kernel-lock"],
    # They do little but make small calls, and would without the lock too.
    "shared_descriptor": ["system-call"],
    "kernel_cases.one_pipe": ["system-call"],
    # It still hands over each short job by a futex, where perf too finds a fifth of its time.
    "wake_storm.fixed": ["system-call"],
    # It searches a binary tree of its dictionary.
    "xz": ["pointer-chase"],
    # One thread reads all input first, and a merge holds the mutex of its node in the merge tree.
    "sort": ["serial", "lock-contention"],
}


@dataclass(frozen=True)
class Case:
    name: str
    group: str  # fresh, known (the rules were made on it) or real
    program: Path | str  # a source to compile, or a command on PATH
    arguments: tuple[str, ...] = ()
    kind: str | None = None  # of the first finding; None if there must be no finding
    names: str = ""  # a pattern for the function or data that it must name

    @property
    def faults(self) -> set[str | None]:
        return {self.kind, *OTHER_FAULTS.get(self.name, ())}


def with_fix(case: Case, argument: str) -> list[Case]:
    return [case, replace(case, name=f"{case.name}.fixed", kind=None,
                          arguments=(*case.arguments, argument))]


def fresh(source: str, kind: str, names: str) -> list[Case]:
    path = Path(__file__).parent / "programs" / source
    return with_fix(Case(path.stem, "fresh", path, (), kind, names), "fixed")


def sample(name: str, kind: str, names: str, *options: str) -> list[Case]:
    path = ROOT / "samples" / f"{name}.c"
    return with_fix(Case(path.stem, "known", path, ("--seconds", SECONDS, *options), kind, names),
                    "--fixed")


def variant(name: str, option: str, kind: str, names: str) -> list[Case]:
    faulty = sample(name, kind, names, f"--{option}", "1")[0]
    return [replace(faulty, name=f"{faulty.name}.{option}")]


def tested(source: str, words: str, kind: str | None = None, names: str = "") -> list[Case]:
    path = ROOT / "tests/programs" / source
    return [Case(f"{path.stem}.{words.split()[0]}", "known", path, (*words.split(), SECONDS),
                 kind, names)]


def real(program: str, *arguments: str) -> list[Case]:
    return [Case(Path(program).name, "real", program, arguments)]


QUERY = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n
where i < 400000) select i, i * 7919 % 1000 as k, hex(i * i) as v from n;
create index by_key on t(k); select k, count(*), max(v) from t group by k order by 3 limit 3"""
COUNT_WORDS = """import collections, json
for _ in range(8):
    counts = collections.Counter(word for line in open('2.txt') for word in line.split())
    json.loads(json.dumps(counts))
"""

# A case and its fixed version. N.txt holds N million bytes of words.
FAMILIES = [
    *(fresh(*answer) for answer in ANSWERS),
    sample("false_sharing", "false-sharing", "array"),
    sample("rare_writer", "false-sharing", "server"),
    tested("sharing_cases.c", "interleaved", "false-sharing", "elements"),
    tested("sharing_cases.c", "counter", "true-sharing", "shared_counter"),
    tested("sharing_uses.cc", "read-lock", "true-sharing", "settings"),
    sample("global_lock", "lock-contention", "global_mutex"),
    sample("hidden_lock", "lock-contention", "rand|roll_dice"),
    sample("slow_holder", "lock-contention", "journal"),
    sample("spin_counter", "spin", "counter_lock|add_to_counter"),
    sample("polling", "spin", "pool.stop|wait_for_work"),
    variant("polling", "yield", "spin", "pool.stop|wait_for_work"),
    sample("stall", "stall", "table_lock", "--after", "0.1", "--every", "0.3", "--stall", "0.15"),
    tested("waiting_cases.c", "stop-the-world", "stall", "world|collect_garbage"),
    sample("wake_storm", "wake-storm", "submit_job"),
    tested("cause_cases.c", "poll-one-pipe", "wake-storm", "post_event"),
    sample("serial_stage", "serial", "parse_request"),
    tested("cause_cases.c", "start-for-each-batch", "serial", "prepare_batch"),
    sample("hot_row", "blocked", "lock_row"),
    tested("cause_cases.c", "lock-one-file", "blocked", "lock_one_file"),
    sample("column_walk", "stride", "sum_by_columns"),
    sample("scattered_list", "pointer-chase", "order.next"),
    sample("wide_struct", "layout", "account"),
    sample("table_lookup", "random-access", "look_up"),
    sample("page_churn", "page-churn", "evaluate"),
    tested("kernel_cases.c", "give_back 2", "page-churn", "give_back"),
    sample("shared_descriptor", "kernel-lock", "fetch"),
    tested("kernel_cases.c", "one_pipe 2", "kernel-lock", "one_pipe"),
    variant("shared_descriptor", "private", "system-call", "fetch"),
    tested("kernel_cases.c", "tiny_writes 2", "system-call", "tiny_writes"),
    sample("openmp/uneven_loop", "imbalance", "sum_triangle"),
    tested("waiting_cases.c", "barrier", "imbalance", "work_unevenly"),
    tested("sharing_cases.c", "read-only"),
    tested("sharing_cases.c", "halves"),
    tested("waiting_cases.c", "idle-pool"),
    tested("cause_cases.c", "idle-server"),
    tested("cause_cases.c", "with-logger"),
    tested("cause_cases.c", "useful-broadcast"),
    real("sqlite3", ":memory:", QUERY),
    real("xz", "-c", "1.txt"),
    real("gzip", "-c", "8.txt"),
    real("zstd", "-T2", "-7", "-c", "32.txt"),
    real("sort", "--parallel=2", "32.txt"),
    real("/usr/bin/python3", "-c", COUNT_WORDS),
    real("perl", "-ne", "$count{$_}++ for split", "16.txt"),
]
TEXT_MEGABYTES = (1, 2, 8, 16, 32)
