"""Where the builds of tools/platforms.sh are, and the tarball."""
import functools
import json
import os
import tempfile
from pathlib import Path

import pytest
import test_format
from harness import BUILD, CACHE, CONDA, ROOT, open_folder, run, tool

OLD_SYSTEM = CONDA / "oldest/x86_64-conda-linux-gnu/sysroot"
ARM_SYSTEM = Path(os.environ.get("MOBJ_PLATFORMS", CACHE / "mobj/platforms")) / "aarch64"


def built(platform):
    folder = ROOT / f"build-{platform}"
    if not (folder / "mobj").exists():
        pytest.skip(f"{folder.name}/ is not built; see tools/platforms.sh")
    return folder


@functools.cache
def tarball():
    folder = Path(tempfile.mkdtemp(dir=open_folder().name))
    run(ROOT / "tools/tarball", BUILD, folder, env={**os.environ, "MOBJ_COMPRESSION": "1"})
    return next(folder.glob("mobj-*.tar.gz"))


def unpack_tarball(place):
    place.mkdir(parents=True)
    run("tar", "-xf", tarball(), "-C", place, "--strip-components=1")


def on_old_glibc():
    """A prefix for a command."""
    built("oldest")
    return OLD_SYSTEM / "lib64/ld-2.28.so", "--library-path", OLD_SYSTEM / "lib64"


def on_arm():
    """A prefix for a command."""
    return tool("qemu-aarch64"), "-L", ARM_SYSTEM


def check_released_answers(monkeypatch, *mobj):
    monkeypatch.setattr("harness.run", lambda _, *rest, **options: run(*mobj, *rest, **options))
    for version in test_format.VERSIONS:
        test_format.test_a_released_file_gives_the_same_answers(version)


def sums(*command, by, metric, key="labels"):
    """One metric of run.mobj by the rows' labels, as the given mobj reports it."""
    done = run(*command, "report", "run.mobj", "--by", by, "--metrics", metric, "--limit", 0,
               "--format", "json")
    return {str(row[key][0]): row[metric] for row in json.loads(done.stdout)["rows"]
            if row[metric]}
