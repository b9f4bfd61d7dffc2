"""Runs the built mobj as a user would, and builds the programs that tests profile."""
import functools
import json
import os
import platform
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MOBJ_BUILD", ROOT / "build")).resolve()
MOBJ = BUILD / "mobj"
SHARED = Path(os.environ.get("MOBJ_SHARED", ROOT.parent / "shared")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CONDA = Path(os.environ.get("MOBJ_CONDA", CACHE / "mobj/conda"))
SANITIZED = bool(os.environ.get("MOBJ_SANITIZED"))
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def run(*command, status=0, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None."""
    options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=timeout, **options)
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done


def mobj(*arguments, **options):
    return run(MOBJ, *arguments, **options)


def mobj_json(*arguments, **options):
    return json.loads(mobj(*arguments, "--format", "json", **options).stdout)


def report(file, by, *arguments):
    return mobj_json("report", file, "--by", by, *arguments)


def record(*command, options=(), output="run.mobj", **run_options):
    """Records a command into a file in the test's folder, and returns the finished process."""
    return mobj("record", "-o", output, "--force", *options, "--", *command, **run_options)


def imported(text, output="run.mobj"):
    """Makes an experiment from CSV text."""
    mobj("import", "-", "-o", output, "--force", input=text)
    return output


def interrupted(*arguments, finished_runs):
    """Gives mobj a command to repeat, and Ctrl-C in a run that hangs. Returns stdout and stderr."""
    script = (f"echo >> log; [ $(wc -l < log) -le {finished_runs} ] || "
              "{ echo $$ > pid; exec sleep 100; }")
    with subprocess.Popen([MOBJ, *arguments, "--", "sh", "-c", script], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)
    assert process.returncode == 130
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    return printed


def sample(name):
    return BUILD / "samples" / name


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"MOBJ_SHARED has no {name}")
    return SHARED / name


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def conda_tool(environment, name):
    """A program of one of the environments in tools/conda.sh."""
    if not (CONDA / environment / "installed").exists():
        pytest.skip(f"{environment} is not installed: it takes micromamba and conda-forge")
    return CONDA / environment / "bin" / name


@functools.cache
def open_folder():
    """A folder that any user may read, removed at exit."""
    folder = tempfile.TemporaryDirectory(prefix="mobj-open-")
    os.chmod(folder.name, 0o755)
    return folder


@functools.cache
def program(source, *flags, compiler=None):
    """Builds tests/programs/SOURCE once. The flags come after -O2 -g -pthread."""
    compiler = tool(compiler or ("g++" if source.endswith(".cc") else "gcc"))
    folder = Path(tempfile.mkdtemp(dir=open_folder().name))
    folder.chmod(0o755)
    output = folder / Path(source).stem
    run(compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-I", ROOT / "samples",
        ROOT / "tests/programs" / source, *flags, "-o", output)
    return output


@functools.cache
def open_build():
    """A copy of mobj, its agent and the samples that an ordinary user can run."""
    folder = Path(open_folder().name) / "build"
    for path in [MOBJ, *BUILD.glob("engine/agent/*mobj-*"), *BUILD.glob("samples/*")]:
        if path.is_file():
            target = folder / path.relative_to(BUILD)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
    return folder


def as_ordinary_user(*command, **options):
    """Runs a command without privilege. Take mobj and the samples from open_build()."""
    if os.geteuid() == 0:
        options.update(user=NOBODY, group=NOBODY, extra_groups=[])
    return run(*command, **options)


@functools.cache
def why_not_offered(name, runner=run):
    """Asks the kernel, never mobj; "" if it is offered. The names are in tests/support/offers.c."""
    return runner(program("offered.c", ROOT / "tests/support/offers.c"), name).stdout


def need(*names, runner=run):
    for name in names:
        if why_not_offered(name, runner):
            pytest.skip(why_not_offered(name, runner))


def need_perf_events():
    need("clock")


@functools.cache
def recording(name, *arguments, options=()):
    """A sample, recorded for a second. The tests that ask for it share it, and only read it."""
    output = Path(tempfile.mkdtemp(dir=open_folder().name)) / f"{name}.mobj"
    record(sample(name), "--seconds", 1, *arguments, options=options, output=output)
    return output
