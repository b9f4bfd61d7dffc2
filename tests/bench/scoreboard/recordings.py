"""Compiles and records the cases into a folder. What is there already is kept, so a run resumes."""
from __future__ import annotations

import itertools
import os
import random
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from measure import MOBJ, ROOT, peer

from .cases import FAMILIES, TEXT_MEGABYTES, Case

NOBODY = 65534
FACTORS = ("gcc", "clang"), ("-O0", "-O2"), ("root", "user")


@dataclass(frozen=True)
class Trial:
    """A case in one setting. Debian compiled the real programs, so their settings are repeats."""
    case: Case
    compiler: str
    level: str
    user: str

    @property
    def name(self) -> str:
        return f"{self.case.name}-{self.compiler}{self.level}-{self.user}"


def part_of(choices: tuple[int, ...], parts: int) -> int:
    """A half has every pair of choices once. A quarter is a setting and its opposite."""
    first, second, third = choices
    return {1: 0, 2: first ^ second ^ third, 4: (first ^ second) * 2 + (first ^ third)}[parts]


def plan(part: int, parts: int) -> list[Trial]:
    """Goes round the programs, so that an unfinished run has some of each."""
    turns = []
    for index, family in enumerate(FAMILIES):
        settings = [[factor[choice] for factor, choice in zip(FACTORS, choices)]
                    for choices in itertools.product((0, 1), repeat=len(FACTORS))
                    if part_of(choices, parts) == (index + part) % parts]
        turns += [((turn + index // parts) % len(settings), Trial(case, *setting))
                  for turn, setting in enumerate(settings) for case in family]
    return [trial for _, trial in sorted(turns, key=lambda pair: pair[0])]


def executable(trial: Trial, folder: Path) -> Path | str:
    source = trial.case.program
    if isinstance(source, str):
        return source
    path = folder / f"{trial.compiler}{trial.level}" / source.stem
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        compiler = trial.compiler
        flags = ["-fopenmp"] if "<omp.h>" in source.read_text() else []
        if source.suffix == ".cc":
            compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
            flags.append("-std=c++17")
        else:
            flags.append("-D_GNU_SOURCE")
        subprocess.run([peer(compiler), trial.level, "-g", "-pthread", *flags,
                        "-I", ROOT / "samples", source, "-o", path], check=True)
    return path


def write_texts(folder: Path) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9)))
             for _ in range(5000)]
    often = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    text = "".join(" ".join(chance.choices(words, cum_weights=often, k=10)) + "\n"
                   for _ in range(max(TEXT_MEGABYTES) * 20000))
    for size in TEXT_MEGABYTES:
        (folder / f"{size}.txt").write_text(text[:size * 10**6])


def prepare(trials: list[Trial], folder: Path) -> None:
    """The ordinary user gets a copy of the recorder, as the checkout may be closed to others."""
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0:
        folder.chmod(0o755)
        os.chown(folder / "runs", NOBODY, NOBODY)
    if not (folder / "mobj").exists():
        shutil.copy(MOBJ, folder)
    if not (folder / f"{TEXT_MEGABYTES[-1]}.txt").exists():
        write_texts(folder)
    for trial in trials:
        executable(trial, folder)


def recording(trial: Trial, folder: Path) -> Path:
    return folder / "runs" / f"{trial.name}.mobj"


def record(trial: Trial, folder: Path) -> None:
    file = recording(trial, folder)
    unfinished = file.with_suffix(".part")
    unfinished.unlink(missing_ok=True)
    drops_root = trial.user == "user" and os.geteuid() == 0
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if drops_root else {}
    output = os.devnull if trial.case.group == "real" else file.with_suffix(".out")
    with open(output, "wb") as stdout:
        done = subprocess.run([folder / "mobj", "record", "-o", unfinished, "--",
                               executable(trial, folder), *trial.case.arguments],
                              cwd=folder, stdin=subprocess.DEVNULL, stdout=stdout,
                              stderr=subprocess.PIPE, env={"PATH": os.environ["PATH"]}, **identity)
    if done.returncode:
        raise RuntimeError(f"{trial.name} failed:\n{done.stderr.decode(errors='replace')}")
    unfinished.rename(file)


def record_missing(trials: list[Trial], folder: Path, seconds: float) -> int:
    """Starts no recording after so many seconds. Returns how many are left."""
    deadline = time.monotonic() + seconds
    missing = [trial for trial in trials if not recording(trial, folder).exists()]
    while missing and time.monotonic() < deadline:
        record(missing.pop(0), folder)
    return len(missing)
