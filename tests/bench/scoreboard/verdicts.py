"""Holds a recording's diagnosis against its case's answer."""
from __future__ import annotations

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import MOBJ

from .recordings import Trial, recording


@dataclass(frozen=True)
class Verdict:
    trial: Trial
    found: list[str]  # the findings' kinds
    is_named: bool  # the first finding names what it must
    unjudged: list[str]
    rate: float | None  # of the program's work, where it prints one

    @property
    def is_right(self) -> bool:
        return self.found[:1] == [self.trial.case.kind] and self.is_named

    @property
    def is_false(self) -> bool:
        """Whether any finding, first or not, is of a kind that the program does not have."""
        return bool(set(self.found) - self.trial.case.faults)

    @property
    def is_flawed(self) -> bool:
        return self.is_false or (self.trial.case.kind is not None and not self.is_right)

    def __str__(self) -> str:
        said = ", ".join(self.found) or "no finding"
        if self.found[:1] == [self.trial.case.kind] and not self.is_named:
            said += f"; does not name {self.trial.case.names}"
        if self.unjudged:
            said += f"; not judged: {', '.join(self.unjudged)}"
        return f"{self.trial.name}: wanted {self.trial.case.kind or 'none'}, got {said}"


def names(finding: dict, pattern: str) -> bool:
    """Only the title and the summary count, and no source file's name."""
    words = re.sub(r"\w+\.cc?\b", "", f"{finding['object']} {finding['summary']}")
    return bool(re.search(rf"\b({pattern})\b", words))


def printed_rate(output: str) -> float | None:
    printed = re.search(r"^([\d.]+) .* a second", output, re.M)
    return float(printed[1]) if printed else None


def judge(trial: Trial, folder: Path) -> Verdict:
    file = recording(trial, folder)
    done = subprocess.run([MOBJ, "diagnose", file, "--format", "json"], check=True,
                          stdout=subprocess.PIPE)
    diagnosis = json.loads(done.stdout)
    findings = diagnosis["findings"]
    output = file.with_suffix(".out")
    return Verdict(trial, [finding["kind"] for finding in findings],
                   bool(findings) and names(findings[0], trial.case.names),
                   [entry["what"] for entry in diagnosis["unjudged"]],
                   printed_rate(output.read_text()) if output.exists() else None)
