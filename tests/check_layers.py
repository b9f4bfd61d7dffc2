"""Checks that includes point one way, and that the engine neither prints nor exits.

A module is a source file with its header. Neither modules nor sibling folders may form a circle.
"""
import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

LEVELS = [
    {"base"},
    {"store", "grammar", "agent"},
    {"perf", "expr", "isa"},
    {"program"},
    {"runtimes"},
    {"labels"},
    {"locate", "query"},
    {"collect", "import", "views"},
    {"diagnose"},
    {"measure"},
    {"api"},
    {"cli"},
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}
ONLY_FOR = {"agent": {"locate", "collect", "measure"}, "grammar": {"expr", "query", "cli"}}
SPEAKS = re.compile(r"(?<![\w.>])(printf|puts|putchar|perror|exit)\(|\bstd(out|err)\b")
INCLUDE = re.compile(r'#include "([^"]+)"')

Module = tuple[str, ...]


def module_of(path: Path, root: Path) -> Module:
    parts = path.relative_to(root).with_suffix("").parts
    return parts[parts[0] == "engine":]


def may_include(part: str, other: str) -> bool:
    is_below = LEVEL.get(other, len(LEVELS)) < LEVEL.get(part, 0)
    return part == other or (is_below and part in ONLY_FOR.get(other, {part}))


def folders_that_part(module: Module, other: Module) -> tuple[Module, Module] | None:
    """The sibling folders in which two modules lie, if they do."""
    for depth in range(1, min(len(module), len(other))):
        if module[:depth] != other[:depth]:
            return (module[:depth], other[:depth]) if depth > 1 else None
    return None


def circles_in(graph: dict[Module, set[Module]]) -> Iterator[str]:
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield "a circle of includes: " + " -> ".join("/".join(node) for node in circle)
            graph[circle[0]].discard(circle[1])


def problems_under(root: Path) -> Iterator[str]:
    graph: dict[Module, set[Module]] = defaultdict(set)
    for path in sorted(path for folder in ("engine", "grammar", "cli")
                       for path in (root / folder).rglob("*.[chly]")):
        module = module_of(path, root)
        for number, line in enumerate(path.read_text().splitlines(), 1):
            place = f"{path.relative_to(root)}:{number}"
            code = re.sub(r'"(\\.|[^"\\])*"|//.*', "", line)
            if module[0] not in ("cli", "agent") and SPEAKS.search(code):
                yield f"{place}: the engine does not print or exit"
            included = INCLUDE.match(line)
            for folder in (root / "engine", root, root / "cli", path.parent):
                if included and (folder / included[1]).exists():
                    other = module_of(folder / included[1], root)
                    if not may_include(module[0], other[0]):
                        yield f"{place}: {module[0]} may not include from {other[0]}"
                    if other != module:
                        graph[module].add(other)
                    if folders := folders_that_part(module, other):
                        graph[folders[0] + ("",)].add(folders[1] + ("",))
                    break
    yield from circles_in(graph)


if __name__ == "__main__":
    sys.exit("\n".join(problems_under(Path(__file__).resolve().parents[1])) or 0)
