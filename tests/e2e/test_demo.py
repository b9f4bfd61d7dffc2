"""The demo, with each degree of privilege, and its drill through Sun's own rc file."""
import os
import re
import shutil

import pytest

from diagnose_support import contended
from harness import ROOT, as_ordinary_user, mobj_json, needs_two_cpus, open_build, run, shared
from record_support import need, without_perf_events

pytestmark = needs_two_cpus


def rows(output):
    """The words of a table's rows that follow its total."""
    lines = output.partition("<Total>")[2].splitlines()
    return [line.split() for line in lines if "%" in line and "<Unknown>" not in line]


@pytest.mark.parametrize("way", ["root", "ordinary", "denied"])
def test_the_demo_drills_from_one_line_to_six_threads(way, folder):
    if way == "root":
        need("physical-addresses")
    prefix = [without_perf_events()] if way == "denied" else []
    start = run if way == "root" else as_ordinary_user
    demo = shutil.copy(ROOT / "samples/demo", folder)
    for seconds in (0.5, 2, 6):  # a busy machine may starve a thread
        text = start(*prefix, demo, open_build(), seconds).stdout
        samples = int(re.search(r"([\d,]+) samples in", text)[1].replace(",", ""))
        if samples >= 100 and all(f"worker{n}" in text for n in range(6)):
            break
    steps = [step.partition("\n#")[0] for step in text.split("\n$ ")[1:]]

    def step(command):
        return next(step for step in steps if re.search(command, step.splitlines()[0]))

    assert ("PADDR is unknown" in text) == (way != "root")
    assert way != "denied" or "signal source" in text
    lines = step("shared.mobj --by " + ("PA_Line" if way == "root" else "VA_Line"))
    assert float(re.search(r"([\d.]+)%", " ".join(rows(lines)[0]))[1]) >= 80, text
    if way == "root":
        assert len(rows(step("--set .* --by VA_Line"))) == 1, text
    assert sorted(row[-1] for row in rows(step("--by Vaddr$"))) == [f"array[{n}]" for n in range(6)]
    assert re.findall(r"array\[(\d)\].*worker(\d)", step("--by Vaddr,Thread")) == [
        (str(n), str(n)) for n in range(6)]
    assert rows(step("--by Seconds")) and rows(step("--by Core"))
    threads_on_lines = re.findall(r"(\d+)  0x[0-9a-f]+", step("report padded.mobj"))
    assert threads_on_lines[:3] == ["1"] * 3, text
    assert "False sharing" not in step("diagnose padded.mobj")
    assert "1. False sharing: array" in step("diagnose shared.mobj")
    assert re.search(r"Predicted gain: (\d+% \(|none).*\nReal gain: +-?\d+% of the CPU time\n$",
                     text)
    assert "Predicted gain: none" not in text or "No gain can be given" in text, text


def test_the_drill_with_suns_rc_file():
    need("physical-addresses")
    options = contended("false_sharing"), "--rc", shared("rc/ultrasparc-iv-plus.er.rc")
    sets, lines, addresses = mobj_json("drill", *options, "US4p_L2CacheLine", "VA_L2",
                                       "Vaddr")["steps"]
    assert sets["rows"][0]["mem"] >= 0.8 * sets["total"]["mem"]
    assert lines["rows"][0]["mem"] >= 0.95 * lines["total"]["mem"]
    assert sorted(row["labels"][0] for row in addresses["rows"]) == [
        f"array[{n}]" for n in range(6)]

    def groups(by):
        return mobj_json("report", *options, "--by", by, "--set", addresses["filter"])["groups"]

    assert groups("Thread") == groups("Vaddr,Thread") == 6
    assert groups("Seconds") >= 1 and groups("Core") == min(6, len(os.sched_getaffinity(0)))
