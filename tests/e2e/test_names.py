"""Functions, stacks, variables, fields and allocation sites, from recording to report."""
import os
import re
import shutil
import sys

import pytest

from harness import (ROOT, mobj, need_perf_events, needs_x86, program, record, report, run, tool)

SQL = ("create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
       "where i < 150000) select i, hex(randomblob(8)) h from n; create index x on t(h); "
       "select count(*) from t a join t b using (h);")
PYTHON = ("import ast, json, argparse, inspect\n"
          "for _ in range(3): json.loads(json.dumps(ast.dump(ast.parse(inspect.getsource(argparse)"
          "))))")


@pytest.fixture(autouse=True)
def sampling():
    need_perf_events()


def shares(by, metric="samples", *arguments):
    """The share of each row, by its label or its tuple of labels."""
    table = report("run.mobj", by, "--metrics", metric, "--limit", 0, *arguments)
    found = {}
    for row in table["rows"]:
        labels = tuple(row["labels"]) if "," in by else row["labels"][0]
        found[labels] = found.get(labels, 0) + row[metric] / table["total"][metric]
    return found


def samples(condition):
    return report("run.mobj", "Process", "--metrics", "samples", "--filter",
                  condition)["total"]["samples"]


def line_of(source, comment):
    lines = (ROOT / "tests/programs" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def assert_fields_by_thread(expected):
    found = shares("Field,Thread", "samples", "--filter", "IS_ATOMIC && !IS_KERNEL")
    assert {pair for pair, share in found.items() if share > 0.1} == expected, found


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-gdwarf-4", "-no-pie")), ("gcc", ("-static", "-gz")), ("clang", ())])
def test_fields_of_a_global_and_the_inlined_line_that_writes_one(compiler, flags):
    record(program("named_structs.c", *flags, compiler=compiler), "global")
    assert_fields_by_thread({("stats.hits", "hitter"), ("stats.misses", "misser")})
    if os.uname().machine == "x86_64":  # elsewhere an atomic may be a call
        found = shares("Function,Symbol,SourceLine", "samples", "--filter",
                       'DOBJ IN DNAME("stats") && FNAME("count_misses") SOME IN STACK')
        function, symbol, line = max(found, key=found.get)
        assert (function, symbol) == ("note_miss", "count_misses")
        assert line.endswith(f"named_structs.c:{line_of('named_structs.c', 'the miss')}")


@pytest.mark.parametrize("level", ["-O2", "-O0"])
def test_fields_and_site_of_a_heap_struct(level):
    record(program("named_structs.c", level), "heap", options=["--heap"])
    assert_fields_by_thread({("tally.hits", "hitter"), ("tally.misses", "misser")})
    site = f"make_tally (named_structs.c:{line_of('named_structs.c', 'the allocation')})"
    assert shares("AllocSite,Region", "samples", "--filter", "IS_ATOMIC")[site, "heap"] > 0.8


@needs_x86
def test_a_heap_struct_has_fields_without_following_the_heap():
    record(program("named_structs.c"), "heap")
    assert_fields_by_thread({("tally.hits", "hitter"), ("tally.misses", "misser")})


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("g++", "-O0"), ("clang++", "-O2")])
def test_fields_and_site_of_a_vector(compiler, level):
    record(program("named_vector.cc", level, compiler=compiler), options=["--heap"])
    assert_fields_by_thread({("shop::Counter.visits", "visitor"),
                             ("shop::Counter.sales", "seller")})
    site = f"shop::make_counters (named_vector.cc:{line_of('named_vector.cc', 'the allocation')})"
    assert shares("AllocSite", "samples", "--filter", "IS_ATOMIC")[site] > 0.8


@needs_x86
def test_heap_objects_that_no_variable_points_to():
    record(program("named_shapes.cc"), options=["--heap"])
    found = shares("Field,AllocSite", "samples", "--filter", "IS_ATOMIC")
    assert {(field, site.split()[0]) for field, site in found if field} == {
        ("ByGlobal.second", "main"), ("ByGlobalArray.second", "main"), ("ByMember.second", "main"),
        ("Captured.second", "main"),
        ("Shared.second", "shared"), ("InMap.second", "in_map"), ("Packet.words[]", "open_ended")}


def busy_labels(by):
    found = shares(by, "samples", "--filter", "IS_ATOMIC && !IS_KERNEL")
    return {label.split(" (from")[0] for label, share in found.items() if label and share > 0.04}


@needs_x86
@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O2")])
def test_heap_data_is_named_by_what_receives_the_allocation(compiler, level):
    record(program("named_arrays.c", level, compiler=compiler), "--seconds", 0.07,
           options=["--heap"])
    assert busy_labels("Field") == {"tally.sent", "pool.tasks_run[]", "table.buckets[]", "job.sum",
                                    "matrix[]"}
    assert {"pool.tasks_run[5]", "table.buckets[3]", "jobs[1].sum",
            "matrix[524288]"} <= busy_labels("Vaddr")
    assert {site.split()[0] for site in busy_labels("AllocSite")} == {
        "new_tally", "use_matrix", "main", "fill", "run_jobs"}


@needs_x86
def test_arrays_are_named_by_their_owners_without_following_the_heap():
    record(program("named_arrays.c"), "--seconds", 0.25, "--linger", 1.5)
    assert busy_labels("Field") - {"<Unknown>"} == {"pool.tasks_run[]", "table.buckets[]",
                                                    "matrix[]"}


@needs_x86
def test_thread_locals():
    record(program("named_structs.c"), "local")
    assert_fields_by_thread({("own_stats.hits", "hitter"), ("own_stats.misses", "misser")})


def test_stacks_run_through_libc_to_the_caller_of_rand():
    record(program("named_structs.c"), "rand")
    inside = 'FNAME("_*(rand|random|random_r)") SOME IN STACK'
    assert samples(inside) > 20
    assert samples(f'{inside} && FNAME("roll_dice") SOME IN STACK') >= 0.95 * samples(inside)


@pytest.mark.parametrize("command", [("sqlite3", ":memory:", SQL), (sys.executable, "-c", PYTHON)],
                         ids=["sqlite3", "python3"])
def test_stacks_of_real_programs_reach_main(command):
    record(tool(command[0]), *command[1:])
    # In a stripped program main has no name, but its caller has.
    reached = samples('FNAME("__libc_start_main.*|_dl_start.*|_start") SOME IN STACK')
    assert reached >= 0.9 * samples("KIND == KIND_CLOCK")


def test_a_site_skips_the_wrappers_of_a_stripped_library():
    record(tool("sqlite3"), ":memory:", SQL, options=["--heap"])
    sites = shares("AllocSite", "samples", "--filter", "KNOWN(AllocSite)")
    assert len(sites) >= 2 and not any("Malloc (" in site for site in sites), sites


def test_functions_agree_with_perf_report():
    perf = tool("perf")
    if run(perf, "record", "-N", "-e", "cpu-clock:u", "-F", 4000, "-o", "perf.data",
           tool("sqlite3"), ":memory:", SQL, status=None).returncode:
        pytest.skip("perf record does not work here")
    text = run(perf, "report", "--stdio", "-n", "--sort", "symbol", env={
        **os.environ, "DEBUGINFOD_URLS": ""}).stdout
    theirs = {name: int(count) for count, name in
              re.findall(r"%\s+(\d+)\s+\[\.\] (sqlite3\w+)\s", text)}
    if not theirs:
        pytest.skip("this sqlite3 exports no functions")
    mobj("import", "perf.data", "-o", "run.mobj")
    rows = report("run.mobj", "Symbol", "--metrics", "samples", "--limit", 0)["rows"]
    ours = {row["labels"][0]: row["samples"] for row in rows}
    assert {name: ours.get(name) for name in theirs} == theirs


def assert_only_offsets(name, hint):
    found = shares("Function,LoadObject", "samples", "--filter", "!IS_KERNEL")
    own = {function: share for (function, module), share in found.items() if name in module}
    assert sum(own.values()) > 0.5 or os.uname().machine != "x86_64"
    assert all(re.fullmatch(rf"{name}\+0x[0-9a-f]+|\w+@plt", function) for function in own), own
    done = mobj("report", "run.mobj", "--by", "Function")
    assert hint in " ".join((done.stdout + done.stderr).split())


def test_a_stripped_binary_gives_offsets_until_its_debug_file_is_found():
    run(tool("objcopy"), "--only-keep-debug", program("named_structs.c"), "kept.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=kept.debug", program("named_structs.c"),
        "bare")
    record("./bare")
    assert_fields_by_thread({("stats.hits", "hitter"), ("stats.misses", "misser")})
    run("objcopy", "--only-keep-debug", program("named_structs.c", "-O0"), "kept.debug")
    record("./bare")
    assert_only_offsets("bare", "stripped")


def test_a_debug_file_is_checked_by_checksum_where_there_is_no_build_id():
    built = program("named_structs.c", "-Wl,--build-id=none")
    run(tool("objcopy"), "--only-keep-debug", built, "kept.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=kept.debug", built, "bare")
    record("./bare")
    assert "stats" in shares("DataObject")
    with open("kept.debug", "ab") as file:
        file.write(b"changed")
    record("./bare")
    assert_only_offsets("bare", "stripped")


def test_a_binary_with_a_damaged_section_table_gives_offsets():
    data = bytearray(program("named_structs.c").read_bytes())
    table = int.from_bytes(data[0x28:0x30], "little")
    data[table:] = b"\xa5" * (len(data) - table)
    with open("broken", "wb") as file:
        file.write(data)
    os.chmod("broken", 0o755)
    record("./broken")
    assert_only_offsets("broken", "damaged")


@pytest.mark.parametrize("fate, hint", [("deleted", "deleted"), ("rebuilt", "not the one")])
@pytest.mark.parametrize("checked_by", [(), ("-B",)], ids=["build-id", "inode"])
def test_an_import_does_not_trust_another_binary(fate, hint, checked_by):
    shutil.copy(program("named_structs.c"), "victim")
    if run(tool("perf"), "record", "-N", *checked_by, "-e", "cpu-clock:u", "-o", "perf.data",
           "./victim", status=None).returncode:
        pytest.skip("perf record does not work here")
    os.remove("victim")
    if fate == "rebuilt":
        shutil.copy(program("named_structs.c", "-O0"), "victim")
    mobj("import", "perf.data", "-o", "run.mobj")
    assert_only_offsets("victim", hint)


def test_source_and_code_are_shown_only_while_they_match_or_are_archived():
    shutil.copy(ROOT / "tests/programs/named_structs.c", "own.c")
    build = (tool("gcc"), "-g", "-pthread", "-D_GNU_SOURCE", "own.c", "-o", "own")
    run(*build, "-O2")
    record("./own", output="plain.mobj")
    record("./own", output="kept.mobj", options=["--archive"])

    def view(file, option):
        done = mobj("report", file, option, "count_hits", status=None)
        return " ".join((done.stdout + done.stderr).split())

    assert "tally->hits++" in view("plain.mobj", "--source")
    code = view("plain.mobj", "--disasm")
    with open("own.c", "a") as file:
        file.write("// edited\n")
    run(*build, "-O0")
    assert "tally->hits++" not in view("plain.mobj", "--source")
    assert "no longer matches" in view("plain.mobj", "--source")
    assert "no longer matches" in view("plain.mobj", "--disasm")
    assert "tally->hits++" in view("kept.mobj", "--source")
    assert "ret" in code.split() and "ret" in view("kept.mobj", "--disasm").split()
    assert "stats.hits" in mobj("report", "plain.mobj", "--by", "Field").stdout
