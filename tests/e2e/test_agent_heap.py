"""record --heap. In the programs, use_X touches only blocks from make_X."""
import ctypes.util

import pytest
from agent_support import SIGNAL, other_allocator, preloading, table
from harness import program, record

OPERATORS = {"single", "array", "nothrow", "aligned", "vector"}


def check_sites(names):
    rows = table("Function,AllocSite", "mem", "--filter", "ACCESS_KIND == ACCESS_ATOMIC")
    used = {labels: time for labels, time in rows.items() if str(labels[0]).startswith("use_")}
    placed = {labels: time for labels, time in used.items() if labels[1] not in (None, "<Unknown>")}
    assert {(function[4:], site.split()[0][5:]) for function, site in placed} == {
        (name, name) for name in names}, used
    assert sum(placed.values()) > 0.9 * sum(used.values()), used


@pytest.mark.parametrize("source", [(), SIGNAL], ids=["auto", "signal"])
def test_a_reused_address_goes_to_the_block_that_was_live(source):
    record(program("agent_heap.c"), "reuse", options=[*source, "--heap"])
    check_sites({"first", "second"})
    shared = table("Vaddr,AllocSite", "mem", "--filter", "ACCESS_KIND == ACCESS_ATOMIC")
    assert len({address for address, _ in shared}) < len(shared)


@pytest.mark.parametrize("mode", ["handoff", "fork"])
def test_blocks_pass_between_threads_and_to_children(mode):
    record(program("agent_heap.c"), mode, options=["--heap"])
    check_sites({"first", "second"})


def test_every_way_to_allocate_names_its_caller():
    record(program("agent_heap.c"), "family", options=["--heap"])
    check_sites({"wrapped", "zeroed", "resized", "posix", "aligned", "old_aligned", "paged",
                 "copied", "mapped", "remapped"})


@pytest.mark.parametrize("variant", ["-O2", "-O0", "other allocator", "bound at load", "jemalloc"])
def test_new_names_its_caller(variant):
    flags = {"-O0": ["-O0"], "bound at load": ["-Wl,-z,now"]}.get(variant, [])
    command = [program("agent_new.cc", *flags)]
    if variant == "jemalloc":
        library = ctypes.util.find_library("jemalloc") or pytest.skip("jemalloc is not installed")
        command = [*preloading(library), *command]
    elif not variant.startswith("-O"):
        command = [*preloading(other_allocator()), *command]
    assert record(*command, options=["--heap"]).stdout == "bad_alloc\n"
    check_sites(OPERATORS)


def test_the_file_grows_with_samples_and_not_with_allocations(folder):
    record(program("agent_heap.c"), "churn", "3000000", options=["--heap"])
    check_sites({"wrapped", "first"})
    assert (folder / "run.mobj").stat().st_size < 1 << 20
