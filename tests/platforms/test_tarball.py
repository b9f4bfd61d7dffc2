"""The tarball records and diagnoses in a root folder that has only a C library."""
import json
import os
import shutil
from pathlib import Path

import pytest
from harness import NOBODY, needs_root, needs_two_cpus, program, run, tool
from platform_support import OLD_SYSTEM, built, sums, unpack_tarball


def bare_root(files, user):
    """Makes one, with the tarball in it, and returns the command that runs mobj there."""
    if run(tool("unshare"), "-m", "mount", "-t", "proc", "proc", "/proc", status=None).returncode:
        pytest.skip("a private /proc cannot be mounted here")
    root = Path.cwd()
    unpack_tarball(root / "any folder")
    (root / "proc").mkdir()
    for name, source in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, root / name)
    return ("unshare", "-m", "sh", "-c", 'mount -t proc proc proc && exec "$@"', "sh",
            tool("chroot"), f"--userspec={user}:{user}", root, "/any folder/bin/mobj")


@needs_root
@needs_two_cpus
@pytest.mark.parametrize("user", [0, NOBODY])
def test_it_finds_false_sharing_beside_the_oldest_glibc(user):
    built("oldest")
    libc = "ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libpthread.so.0"
    mobj = bare_root({"program": built("oldest") / "samples/false_sharing",
                      **{f"lib64/{name}": OLD_SYSTEM / "lib64" / name for name in libc}}, user)
    done = run(*mobj, "record", "-o", "run.mobj", "--heap", "--sync", "/program", "--seconds", 0.8)
    assert "agent" not in done.stderr and "with an address" in done.stderr
    assert json.loads(run(*mobj, "info", "run.mobj", "--format", "json").stdout)[
        "experiments"][0]["heap"]
    diagnosis = json.loads(run(*mobj, "diagnose", "run.mobj", "--format", "json").stdout)
    assert "false-sharing" in [finding["kind"] for finding in diagnosis["findings"]]


@needs_root
def test_it_serves_a_program_beside_musl():
    corners = program("agent_corners.c", "-Wl,-z,now", compiler="musl-gcc")
    (loader,) = Path("/lib").glob("ld-musl-*.so.1")
    mobj = bare_root({"program": corners, f"lib/{loader.name}": loader}, 0)
    run(*mobj, "record", "-o", "run.mobj", "--source", "signal", "--heap", "/program", "guard")
    assert any(site.startswith("work") for site in sums(*mobj, by="AllocSite", metric="mem"))


def test_a_link_to_it_works_and_the_program_inherits_nothing_of_the_bundle(folder):
    unpack_tarball(folder / "unpacked")
    (folder / "mobj").symlink_to("unpacked/bin/mobj")
    script = "env; cat /proc/$PPID/comm"
    done = run("./mobj", "record", "-o", "run.mobj", "sh", "-c", script)
    assert done.stdout == run("sh", "-c", "env; echo mobj").stdout
    (folder / "late.csv").write_bytes("addr,é\n1,é\n".encode("cp1252"))  # takes a late library
    loaded = run("./mobj", "import", "late.csv", "-o", "late.mobj",
                 env={**os.environ, "LD_DEBUG": "libs"}).stderr
    started = [line.split("init: ")[1] for line in loaded.splitlines() if "calling init: " in line]
    assert any("libicu" in path for path in started)
    assert [path for path in started if "/unpacked/" not in path and path != "mobj"] == []
    assert (folder / "unpacked/share/doc/mobj/docs/install.md").exists()
    if shutil.which("dpkg-query"):
        assert {"libc6", "libsqlite3-0", "libstdc++6"} <= set(os.listdir("unpacked/share/licenses"))


def test_the_installed_samples_build_with_no_options(folder):
    unpack_tarball(folder / "unpacked")
    for source in (folder / "unpacked/share/doc/mobj/samples").glob("*.c"):
        run(tool("gcc"), "-Werror", "-fsyntax-only", source)
