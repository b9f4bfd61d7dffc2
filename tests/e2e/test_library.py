"""libmobj as a C program meets it. tests/unit/test_api.c reads its streams closely."""
import os
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, imported, program, recording, report, run, tool

pytestmark = pytest.mark.skipif(SANITIZED, reason="a plain program cannot load a sanitized library")
FOLDER = BUILD / "engine/api"


def test_the_manuals_example_builds_and_runs_against_an_install(monkeypatch):
    staged = Path("staged").resolve()
    run(tool("meson"), "install", "-C", BUILD, "--no-rebuild", "--destdir", staged)
    description, = staged.rglob("mobj.pc")
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(description.parent))
    monkeypatch.setenv("PKG_CONFIG_SYSROOT_DIR", str(staged))
    monkeypatch.setenv("PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", "1")
    monkeypatch.setenv("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1")
    page = (ROOT / "docs/library.md").read_text()
    Path("fields.c").write_text(re.search(r"```c\n(.*?)```", page, re.S)[1])
    flags = run("pkg-config", "--cflags", "--libs", "mobj").stdout.split()
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "fields.c", *flags, "-o", "fields")
    run(tool("g++"), "-xc++", "-", *flags, input="#include <mobj.h>\nint main() { mobj_close(0); }")

    file = recording("false_sharing")
    rows = report(file, "Field", "--metrics=mem", "--and=KNOWN(Field)", "--limit=3")["rows"]
    Path(".er.rc").write_text("mobj_define Field 1 +\n")
    installed = {**os.environ, "LD_LIBRARY_PATH": str(description.parents[1])}
    done = run("./fields", file, env=installed)
    assert rows and done.stdout == "".join(f"{row['mem']} {row['labels'][0]}\n" for row in rows)
    assert done.stderr == ""
    assert "not a mobj experiment" in run("./fields", "fields.c", env=installed, status=1).stderr


def test_it_has_a_soname_and_exports_just_what_its_header_declares():
    library = FOLDER / "libmobj.so"
    assert "[libmobj.so.1]" in run(tool("readelf"), "-d", library).stdout
    declared = re.findall(r"\b(mobj_\w+)\(", (ROOT / "engine/api/mobj.h").read_text())
    exported = run(tool("nm"), "-D", "--defined-only", library).stdout.split()[2::3]
    assert set(exported) == set(declared)


def starved(file, step):
    starving = program("starved_library.c", f"-I{ROOT}/engine", f"-L{FOLDER}", "-lmobj",
                       f"-Wl,-rpath,{FOLDER}")
    done = run(starving, file, step)
    assert done.stderr == ""
    return int(done.stdout)


def test_running_out_of_memory_is_an_error():
    assert starved(recording("false_sharing"), 101) > 20


def test_running_out_of_memory_on_several_threads_is_an_error():
    rows = "".join(f"{row},{row % 3},{row % 500 * 8},load\n" for row in range(140000))
    assert starved(imported("tstamp,tid,vaddr,op\n" + rows), 151) > 20
