"""An installed mobj does the main job away from its build, under a prefix that was moved."""
import shutil
from pathlib import Path

from harness import BUILD, run, sample, tool


def install():
    run(tool("meson"), "install", "-C", BUILD, "--no-rebuild",
        "--destdir", Path("staged").resolve())
    (program,) = Path("staged").rglob("bin/mobj")
    return Path(shutil.move(program.parents[1], "prefix")).resolve()


def test_an_installed_mobj_finds_its_agent_and_its_models():
    prefix = install()
    mobj = prefix / "bin/mobj"
    done = run(mobj, "record", "--source", "signal", "--", "sh", "-c",
               f"grep -m1 libmobj-agent /proc/self/maps; {sample('false_sharing')} --seconds 0.5")
    assert str(prefix) in done.stdout
    assert "array[" in run(mobj, "drill", "--machine", "ultrasparc-t1", "VA_L2", "Vaddr").stdout
    for name in ("bash-completion/completions/mobj", "mobj/ultrasparc-t1.ermm",
                 "doc/mobj/docs/commands.md"):
        assert (prefix / "share" / name).stat().st_size > 0


def test_the_manual_page_renders_without_warnings():
    done = run(tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou",
               install() / "share/man/man1/mobj.1")
    assert done.stderr == "" and "--keep-last SECONDS" in done.stdout
