"""`mobj diagnose` on 20 million samples, beside the first report of a drill by hand."""
import json

import dataset
from measure import MOBJ, compare, print_table, warm

TARGET_SECONDS = 0.7


def run():
    plain, stacks = dataset.experiment(), dataset.experiment(stacks=True)
    cases = {
        "diagnose": ["diagnose", plain],
        "diagnose, with stacks": ["diagnose", stacks],
        "diagnose --balance, a bank": ["diagnose", stacks, "--balance", "(PADDR&0xc0)>>6"],
        "report --by VA_Line": ["report", plain, "--by", "VA_Line"],
    }
    warm(plain, stacks)
    runs = compare(*([MOBJ, *words, "--format", "json"] for words in cases.values()))
    for run in runs[:-1]:
        # Every thread reads and writes every word of the data set's hot lines.
        if json.loads(run.output)["findings"][0]["kind"] != "true-sharing":
            raise RuntimeError(f"the hot lines were not found\n{run.output}")
    print_table((f"{dataset.SAMPLES:,} samples", "s", "CPU s", "MB", f"within {TARGET_SECONDS} s"),
                *((name, f"{run.seconds:.2f}", f"{run.cpu_seconds:.2f}", f"{run.peak_mb:.0f}",
                   "yes" if run.seconds <= TARGET_SECONDS else "NO")
                  for name, run in zip(cases, runs)))
