"""How soon the analyzer draws a tab or a filter change on 20M samples, beside `mobj report`."""
import json
import statistics
import subprocess

import dataset
from measure import MOBJ, ROOT, Skip, peer, print_table, timed, warm

TARGET_SECONDS = 0.3
FINDINGS_TARGET_SECONDS = 0.7
# Each tab, and the report that asks nearly the same. The overview is timed until its findings show.
TABS = {
    "Overview": None,
    "PA_Line": ["--by", "PA_Line"],
    "VA_Line": ["--by", "VA_Line"],
    "Vaddr": ["--by", "Vaddr"],
    "Thread": ["--by", "Thread"],
    "Seconds": ["--by", "Seconds"],
    "Timeline": ["--timeline"],
    "Address map": ["--by", "Vpage_2M,Seconds"],
    "Cache line": ["--by", "VA_Line"],
    "Two objects": ["--by", "Thread,CPU"],
    "Functions": ["--by", "Function", "--metrics", "mem,i.mem"],
    "Flame graph": ["--calltree"],
}


def run():
    peer("chromium")
    if not (ROOT / "node_modules" / "playwright-core").exists():
        raise Skip("playwright-core is not installed; run npm ci")
    file = dataset.experiment(stacks=True)
    warm(file)
    clicks = subprocess.run([peer("node"), ROOT / "tests/bench/ui_clicks.js", file, *TABS],
                            stdout=subprocess.PIPE, text=True, check=True)
    rows = []
    for result in map(json.loads, clicks.stdout.splitlines()):
        opening, filtering = map(statistics.median, zip(*result["rounds"]))
        options = TABS[result["tab"]]
        report = timed(MOBJ, *(["report", *options] if options else ["diagnose"]), file).seconds
        target = TARGET_SECONDS if options else FINDINGS_TARGET_SECONDS
        rows.append((result["tab"], f"{opening:.3f}", f"{filtering:.3f}", f"{report:.3f}",
                     f"{opening / report:.1f}x",
                     target, "yes" if max(opening, filtering) <= target else "NO"))
    print(f"Seconds from a click to the painted view, on {dataset.SAMPLES:,} samples")
    print_table(("tab", "open", "filter", "report", "open/report", "target", "met"), *rows)
