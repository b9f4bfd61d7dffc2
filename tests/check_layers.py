"""Checks that includes point one way, and that the engine neither prints nor exits."""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LEVELS = [
    {"base"},
    {"store", "grammar", "agent"},
    {"perf", "expr", "isa"},
    {"program"},
    {"locate"},
    {"collect", "import", "query"},
    {"diagnose"},
    {"cli"},
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}
ONLY_FOR = {"agent": {"locate", "collect"}, "grammar": {"expr", "query", "cli"}}
SPEAKS = re.compile(r"(?<![\w.>])(printf|puts|putchar|perror|exit)\(|\bstd(out|err)\b")


def part_of(folder):
    return "query" if folder in ("labels", "views") else folder


def problems_in(path):
    relative = path.relative_to(ROOT)
    part = part_of(relative.parts[relative.parts[0] == "engine"])
    for number, line in enumerate(path.read_text().splitlines(), 1):
        included = re.match(r'#include "(?:engine/)?([\w.]+)/', line)
        other = part_of(included[1]) if included else part
        if part != "cli" and other != part:
            is_below = LEVEL.get(other, len(LEVELS)) < LEVEL[part]
            if not is_below or part not in ONLY_FOR.get(other, {part}):
                yield f"{relative}:{number}: {part} may not include from {other}"
        code = re.sub(r'"(\\.|[^"\\])*"|//.*', "", line)
        if part not in ("cli", "agent") and SPEAKS.search(code):
            yield f"{relative}:{number}: the engine does not print or exit"


def main():
    problems = [problem for folder in ("engine", "grammar", "cli")
                for path in sorted((ROOT / folder).rglob("*.[chly]"))
                for problem in problems_in(path)]
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
