"""How much memory time gets an address, how true those are, and the two known biases."""
import json
import random
from collections import Counter

from measure import BUILD, MOBJ, ROOT, WORK, compare, peer, print_table, timed

QUERIES = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 400000)
    SELECT i, i * 7919 % 100003 AS k, printf('%x', i * 2654435761 % 4294967296) AS s FROM n;
CREATE INDEX by_k ON t(k);
SELECT count(*) FROM t a JOIN t b ON a.i = b.k WHERE a.s < b.s;
SELECT count(DISTINCT s) FROM t;
"""

SCRIPT = """
import random
random.seed(1)
words = [str(random.getrandbits(40)) for _ in range(400000)]
counts = {}
for _ in range(3):
    random.shuffle(words)
    for word in words:
        counts[word] = counts.get(word, 0) + len(word)
sorted(counts.items())
"""

ORIGINS = ["EXACT", "RECOMPUTED", "RESAMPLED"]
RECORDING = WORK / "addresses.mobj"


def real_programs():
    text = WORK / "words.txt"
    if not text.exists():
        numbers = random.Random(1)
        words = [f"{numbers.getrandbits(numbers.randrange(8, 48)):x}" for _ in range(100000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        text.write_text(" ".join(numbers.choices(words, weights, k=2000000)))
    small = WORK / "fewer-words.txt"
    small.write_bytes(text.read_bytes()[:4000000])
    return {"xz -1": [peer("xz"), "-1", "-T1", "-kf", text],
            "xz -6": [peer("xz"), "-6", "-T1", "-kf", small],
            "sqlite3": [peer("sqlite3"), ":memory:", "PRAGMA temp_store = MEMORY;" + QUERIES],
            "python3": [timed(peer("python3"), "-c", "import sys; print(sys.executable)")
                        .output.strip(), "-c", SCRIPT]}


def recorder(source="clock"):
    return [MOBJ, "record", "--force", "--source", source, "-o", RECORDING, "--"]


def table(by, metric, condition="1"):
    """The last recording's metric, by the labels of the objects."""
    answer = timed(MOBJ, "report", RECORDING, "--by", by, "--metrics", metric, "--filter",
                   condition, "--limit", "0", "--format", "json").output
    totals = Counter()
    for row in json.loads(answer)["rows"]:
        totals[tuple(row["labels"])] += row[metric]
    return totals


def percent(part, whole):
    return f"{100 * part / whole:.1f}%" if whole else "-"


def print_shares(programs):
    rows = [["share of memory time", *ORIGINS, "no address", "unsettled samples"]]
    for source in ["clock", "signal"]:
        for name, command in programs.items():
            timed(*recorder(source), *command)
            origins = table("Origin", "mem")
            parts = [origins[origin,] for origin in ORIGINS]
            whole = sum(origins.values())
            unsettled = table("Kind", "samples",
                              "REASON == REASON_JUMP_TARGET || REASON == REASON_NO_CODE")
            rows.append([f"{name}, {source}", *(percent(part, whole) for part in parts),
                         percent(whole - sum(parts), whole),
                         percent(sum(unsettled.values()),
                                 sum(table("Kind", "samples", "!IS_KERNEL").values()))])
    print_table(*rows)


def print_oracle(programs):
    rows = [["single-stepped", "instructions", *ORIGINS[:2], "wrong"]]
    for name, command in programs.items():
        output = timed(BUILD / "tests/address_oracle_tool", 100, 400, *command).output
        counts = json.loads(output.splitlines()[-1])
        rows.append([name, counts["steps"], counts["ORIGIN_EXACT"], counts["ORIGIN_RECOMPUTED"],
                     counts["wrong"]])
    print_table(*rows)


def print_biases():
    biases = WORK / "address_biases"
    timed(peer("cc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-o", biases,
          ROOT / "tests/programs/address_biases.c")
    timed(*recorder(), biases, "cold")
    objects = table("Symbol,DataObject", "mem")
    print_table(["a load that is cold 1 time in 16", "cold share of its memory time"],
                *([way, percent(objects[way, "cold"], objects[way, "cold"] + objects[way, "hot"])]
                  for way in ["recomputed", "resampled"]))
    shared, padded = compare([biases, "shared"], [biases, "padded"], runs=3)
    timed(*recorder(), biases, "shared")
    objects = table("DataObject", "mem")
    print_table(["one shared store among seven private", ""],
                ["run time against padded", f"{shared.seconds / padded.seconds:.2f}x"],
                ["its share of memory time", percent(objects["shared",], sum(objects.values()))])


def run():
    programs = real_programs()
    print_shares(programs)
    print_oracle(programs)
    print_biases()
