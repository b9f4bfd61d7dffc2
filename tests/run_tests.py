"""Runs the suites that `./run test` has built, and ends with one count of them all."""
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
TIMEOUT = 1200
SANITIZER_SETTINGS = {
    "MOBJ_SANITIZED": "1",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1",
}
counts = collections.Counter()
failures = []


def record(outcome, name, detail=""):
    counts[outcome] += 1
    if outcome == "failed":
        failures.append(name)
        print(f"FAILED {name}\n{detail[-8000:]}", flush=True)
    elif outcome == "skipped":
        print(f"skipped {name}: {detail}", flush=True)


def execute(*command, **settings):
    """Returns the exit status, and stdout and stderr together."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            status = subprocess.run([str(word) for word in command], cwd=ROOT, timeout=TIMEOUT,
                                    env={**os.environ, **settings}, stdin=subprocess.DEVNULL,
                                    stdout=output, stderr=subprocess.STDOUT).returncode
        except (OSError, subprocess.TimeoutExpired) as error:
            return 1, str(error)
        output.seek(0)
        return status, output.read()


def check(name, *command, **settings):
    status, output = execute(*command, **settings)
    record("failed" if status else "passed", name, output)


def read_tap(name, status, output):
    """Counts a TAP stream. A program that fails with no failed test, or runs none, counts too."""
    failed_before, reason, seen = counts["failed"], "", False
    for line in output.splitlines():
        if line.startswith("# skipped: "):
            reason = line[len("# skipped: "):]
        result = re.match(r"\s*(not )?ok \d+ (?:- )?(.*?)(?:# SKIP (.*))?$", line)
        if not result:
            continue
        seen = True
        if result[3] is not None:  # cmocka puts the test's name where TAP has the reason
            test, why = (result[2], result[3]) if result[2] else (result[3], reason)
            record("skipped", f"{name} {test}", why)
        else:
            record("failed" if result[1] else "passed", f"{name} {result[2]}", output)
    if (status or not seen) and counts["failed"] == failed_before:
        record("failed", name, output)


def sources(*patterns):
    folders = ("cli", "engine", "grammar", "samples", "tests")
    return sorted(path.relative_to(ROOT) for folder in folders for pattern in patterns
                  for path in (ROOT / folder).rglob(pattern))


def tidy():
    database = json.loads((ROOT / "build/compile_commands.json").read_text())
    built = {(Path(entry["directory"]) / entry["file"]).resolve() for entry in database}

    def tidy_one(path):
        flags = ["-p", "build", "--extra-arg=-Wno-unknown-warning-option"]
        if ROOT / path not in built:
            flags = ["--", "-D_GNU_SOURCE", "-Isamples", "-Iengine"]
            flags += ["-std=c++17"] if path.suffix == ".cc" else []
        return execute("clang-tidy", "--quiet", path, *flags)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        complaints = [output for status, output in pool.map(tidy_one, sources("*.c", "*.cc"))
                      if status]
    record("failed" if complaints else "passed", "clang-tidy", "".join(complaints))


def lint():
    check("clang-format", "clang-format", "--dry-run", "-Werror", *sources("*.[ch]", "*.cc"))
    check("layers", sys.executable, "tests/check_layers.py")
    check("shellcheck", "shellcheck", "-x", "run", ".ci/run", "samples/demo", *ROOT.glob("tools/*"))
    check("flake8", sys.executable, "-m", "flake8", "tests")
    check("eslint and tsc", "npm", "run", "--silent", "lint")
    tidy()


def unit(build="build", prefix=(), programs=None, **settings):
    for name in programs or [source.stem for source in sources("test_*.c")]:
        read_tap(f"{build}/{name}", *execute(*prefix, ROOT / build / "tests" / name,
                                             CMOCKA_MESSAGE_OUTPUT="TAP", **settings))


def e2e(build="build", prefix=(), **settings):
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.xml"
        status, output = execute(*prefix, sys.executable, "-m", "pytest", "-q", "tests/e2e",
                                 f"--junitxml={results}", "-p", "no:cacheprovider",
                                 MOBJ_BUILD=str(ROOT / build), **settings)
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    failed_before = counts["failed"]
    for case in cases:
        name = f"{build}/{case.get('classname').split('.')[-1]} {case.get('name')}"
        problems = case.findall("failure") + case.findall("error")
        if problems:
            record("failed", name, problems[0].text or "")
        elif case.find("skipped") is not None:
            record("skipped", name, case.find("skipped").get("message"))
        else:
            record("passed", name)
    if status and counts["failed"] == failed_before:
        record("failed", f"{build}/pytest", output)


def browser():
    read_tap("browser", *execute("npm", "test", "--silent", MOBJ_BUILD=str(ROOT / "build")))


def sanitizer_prefix():
    """Older sanitizers cannot map their shadow memory under more than 28 bits of ASLR."""
    try:
        too_random = int(Path("/proc/sys/vm/mmap_rnd_bits").read_text()) > 28
    except OSError:
        too_random = True
    return ("setarch", "-R") if too_random and execute("setarch", "-R", "true")[0] == 0 else ()


def asan():
    prefix = sanitizer_prefix()
    unit("build-asan", prefix, **SANITIZER_SETTINGS)
    for corpus in sorted(ROOT.glob("tests/fuzz/corpus/*")):
        check(f"replay of the {corpus.name} corpus", *prefix,
              ROOT / f"build-asan/tests/fuzz_{corpus.name}", *corpus.iterdir(),
              **SANITIZER_SETTINGS)
    e2e("build-asan", prefix, **SANITIZER_SETTINGS)


def tsan():
    built = [path.name for path in ROOT.glob("build-tsan/tests/test_*") if path.is_file()]
    unit("build-tsan", sanitizer_prefix(), sorted(built), **SANITIZER_SETTINGS)


def main():
    suites = {suite.__name__: suite for suite in (lint, unit, e2e, browser, asan, tsan)}
    os.environ["MOBJ_SHARED"] = str(ROOT / os.environ.get("MOBJ_SHARED", "../shared"))
    for name in sys.argv[1:]:
        started, before = time.monotonic(), counts.total()
        suites[name]()
        print(f"{name}: {counts.total() - before} checks in {time.monotonic() - started:.0f} s",
              flush=True)
    for name in failures:
        print(f"failed: {name}")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    sys.exit(1 if failures or not counts["passed"] else 0)


if __name__ == "__main__":
    main()
