"""However it was installed, mobj records, diagnoses and runs a command on more and more CPUs."""
import json
import os
from pathlib import Path

import pytest
import test_install
from harness import BUILD, ROOT, needs_two_cpus, run, sample, tool
from platform_support import unpack_tarball


def from_the_package():
    tool("dpkg-shlibdeps")
    run(ROOT / "tools/package", BUILD, ".", env={**os.environ, "DPKG_DEB_COMPRESSOR_TYPE": "none"})
    (package,) = Path().glob("mobj_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libsqlite3" in depends and "libicu" in depends  # one is linked, one loaded late
    run("dpkg-deb", "--extract", package, "root")
    return Path("root/usr")


def from_the_tarball():
    unpack_tarball(Path("unpacked"))
    return Path("unpacked")


@needs_two_cpus
@pytest.mark.parametrize("install", [test_install.install, from_the_package, from_the_tarball])
def test_the_main_commands_work(install):
    mobj = install() / "bin/mobj"
    program = sample("false_sharing"), "--seconds"

    def answer(verb, *arguments):
        return json.loads(run(mobj, verb, "--format", "json", *arguments).stdout)

    run(mobj, "record", "-o", "run.mobj", "--heap", *program, 0.8)
    assert answer("info", "run.mobj")["experiments"][0]["heap"]
    findings = answer("diagnose", "run.mobj")["findings"]
    assert "false-sharing" in [finding["kind"] for finding in findings]
    scaling = answer("scale", "--cpus", "1,2", "--repeat", 2, "--work", r"\d+ million", "--",
                     *program, 0.1)
    assert [(each["cpus"], each["rate"] > 0) for each in scaling["runs"]] == [(1, True), (2, True)]
    assert answer("info", scaling["folder"])["samples"] > 0
    assert answer("try", "pad-heap", "--repeat", 2, "--", "ls")["trials"][0]["took_effect"]
