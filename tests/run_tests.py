"""Runs the suites that `./run test` has configured, and ends with one count of them all.

Tests that sample a program run one at a time. Work that only computes (sanitizer builds, linters,
property tests) runs beside them at idle priority, so it takes only the CPU time that they leave.
"""
import collections
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
TIMEOUT = 2400
PROPERTY_TESTS = {"test_expr", "test_query_property"}
THREADED_TESTS = ("test_agent_link", "test_drain", "test_top_rows", "test_query",
                  "test_query_property", "test_store", "test_api")
# Too slow under an emulator, but for the last, which would see the emulator's mappings.
NOT_EMULATED = {*PROPERTY_TESTS, "test_top_rows", "test_names"}
SANITIZER_SETTINGS = {
    "MOBJ_SANITIZED": "1",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1",
}
CRASH = r"Sanitizer|runtime error:|Assertion `|Segmentation fault|AssertionError: \(-(6|11),"
Result = collections.namedtuple("Result", "outcome name detail", defaults=[""])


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
    return [Result("failed" if status else "passed", name, output)]


def has_failure(results):
    return any(result.outcome == "failed" for result in results)


def accounted(results, name, status, output):
    """A program that fails with no failed test, or runs none, counts as a failure too."""
    if (status or not results) and not has_failure(results):
        return [*results, Result("failed", name, output)]
    return results


def tap(name, *command, **settings):
    status, output = execute(*command, **settings)
    results, reason = [], ""
    for line in output.splitlines():
        if line.startswith("# skipped: "):
            reason = line[len("# skipped: "):]
        match = re.match(r"\s*(not )?ok \d+ (?:- )?(.*?)(?:# SKIP (.*))?$", line)
        if match and match[3] is not None:  # cmocka puts the test's name where TAP has the reason
            test, why = (match[2], match[3]) if match[2] else (match[3], reason)
            results.append(Result("skipped", f"{name} {test}", why))
        elif match:
            results.append(Result("failed" if match[1] else "passed", f"{name} {match[2]}", output))
    return accounted(results, name, status, output)


def pytest_once(build, prefix, *arguments, **settings):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "results.xml"
        status, output = execute(*prefix, sys.executable, "-m", "pytest", "-q", *arguments,
                                 f"--junitxml={report}", "--tb=short",
                                 MOBJ_BUILD=str(ROOT / build), **settings)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    results = []
    for case in cases:
        name = f"{build}/{case.get('classname').split('.')[-1]} {case.get('name')}"
        problems = case.findall("failure") + case.findall("error")
        if problems:
            results.append(Result("failed", name, problems[0].text or ""))
        elif case.find("skipped") is not None:
            results.append(Result("skipped", name, case.find("skipped").get("message")))
        else:
            results.append(Result("passed", name))
    return accounted(results, f"{build}/pytest", status, output)


def may_be_noise(result):
    return result.outcome == "failed" and not re.search(CRASH, result.detail)


def with_second_run(results, run_again):
    """A neighbour on the host can take a CPU for seconds, and a sampled program then behaves
    otherwise. So a test that fails without a crash runs once more, and both runs are shown."""
    if not any(map(may_be_noise, results)):
        return results
    again = {result.name: result for result in run_again()}
    for result in filter(may_be_noise, results):
        print(f"RAN AGAIN {result.name}, as it first failed:\n{result.detail[-2000:]}", flush=True)
    return [again.get(result.name, result) if may_be_noise(result) else result
            for result in results]


def pytest(build, prefix=(), tests="tests/e2e", **settings):
    with tempfile.TemporaryDirectory() as cache:
        run = functools.partial(pytest_once, build, prefix, tests, "-o", f"cache_dir={cache}",
                                **settings)
        return with_second_run(run(), lambda: run("--last-failed"))


def sources(*patterns):
    folders = ("cli", "engine", "grammar", "samples", "tests", "tools")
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
    return [Result("failed" if complaints else "passed", "clang-tidy", "".join(complaints))]


def sanitizer_prefix():
    """Older sanitizers cannot map their shadow memory under more than 28 bits of ASLR."""
    try:
        too_random = int(Path("/proc/sys/vm/mmap_rnd_bits").read_text()) > 28
    except OSError:
        too_random = True
    return ("setarch", "-R") if too_random and execute("setarch", "-R", "true")[0] == 0 else ()


def become_idle():
    try:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    except OSError:
        os.nice(19)


class Run:
    """Each suite is the method of its name."""

    def __init__(self, names):
        self.results = []
        self.idle = ThreadPoolExecutor(len(os.sched_getaffinity(0)), initializer=become_idle)
        self.pending = []
        threaded = ["mobj-agent", *THREADED_TESTS]
        self.builds = {
            name: self.later(check, f"build-{name}, with no warnings", "meson", "compile", "-C",
                             f"build-{name}", *targets)
            for name, targets in [("asan", []), ("tsan", threaded)] if name in names}
        for name in ["oldest", "aarch64"] if "platforms" in names else []:
            if (ROOT / f"build-{name}").exists():
                self.builds[name] = self.later(check, f"build-{name}, with no warnings", "meson",
                                               "compile", "-C", f"build-{name}")

    def add(self, results):
        for outcome, name, detail in results:
            if outcome == "failed":
                print(f"FAILED {name}\n{detail[-8000:]}", flush=True)
            elif outcome == "skipped":
                print(f"skipped {name}: {detail}", flush=True)
        self.results += results

    def later(self, function, *arguments, **settings):
        self.pending.append(self.idle.submit(function, *arguments, **settings))
        return self.pending[-1]

    def finish(self):
        for future in self.pending:
            self.add(future.result())

    def lint(self):
        self.later(check, "clang-format", "clang-format", "--dry-run", "-Werror",
                   *sources("*.[ch]", "*.cc"), "python/library.c")
        self.later(check, "gofmt", "sh", "-c", '! gofmt -l "$@" 2>&1 | grep .', "gofmt",
                   *sources("*.go"))
        self.later(check, "layers", sys.executable, "tests/check_layers.py")
        self.later(check, "shellcheck", "shellcheck", "-x", "run", ".ci/run", "samples/demo",
                   *ROOT.glob("tools/*[!c]"))
        self.later(check, "flake8", sys.executable, "-m", "flake8", "tests", "python")
        self.later(check, "mypy", sys.executable, "-m", "mypy", "--strict",
                   "--cache-dir=build/mypy", "python/mobj")
        self.later(check, "eslint and tsc", "npm", "run", "--silent", "lint")
        self.later(tidy)

    def unit(self, build="build", prefix=(), programs=None, **settings):
        for name in programs or [source.stem for source in sources("test_*.c")]:
            arguments = f"{build}/{name}", *prefix, ROOT / build / "tests" / name
            if name in PROPERTY_TESTS:
                self.later(tap, *arguments, CMOCKA_MESSAGE_OUTPUT="TAP", **settings)
            else:
                self.add(tap(*arguments, CMOCKA_MESSAGE_OUTPUT="TAP", **settings))

    def e2e(self):
        self.add(pytest("build"))

    def browser(self):
        run = functools.partial(tap, "browser", "npm", "test", "--silent",
                                MOBJ_BUILD=str(ROOT / "build"))
        self.add(with_second_run(run(), run))

    def tsan(self):
        if not has_failure(self.builds["tsan"].result()):
            self.unit("build-tsan", sanitizer_prefix(), THREADED_TESTS, **SANITIZER_SETTINGS)

    def asan(self):
        if has_failure(self.builds["asan"].result()):
            return
        prefix = sanitizer_prefix()
        self.unit("build-asan", prefix, **SANITIZER_SETTINGS)
        for corpus in sorted(ROOT.glob("tests/fuzz/corpus/*")):
            self.later(check, f"replay of the {corpus.name} corpus", *prefix,
                       ROOT / f"build-asan/tests/fuzz_{corpus.name}", *corpus.iterdir(),
                       **SANITIZER_SETTINGS)
        self.add(pytest("build-asan", prefix, **SANITIZER_SETTINGS))

    def platforms(self):
        sound = {name for name in ("oldest", "aarch64")
                 if name in self.builds and not has_failure(self.builds[name].result())}
        if "aarch64" in sound and shutil.which("qemu-aarch64"):
            emulator = "qemu-aarch64", "-L", Path(os.environ["MOBJ_PLATFORMS"]) / "aarch64"
            for source in sources("test_*.c"):
                if source.stem not in NOT_EMULATED:
                    self.later(tap, f"build-aarch64/{source.stem}", *emulator,
                               ROOT / "build-aarch64/tests" / source.stem,
                               CMOCKA_MESSAGE_OUTPUT="TAP")
        self.add(pytest("build", tests="tests/platforms"))


def main():
    os.environ["MOBJ_SHARED"] = str(ROOT / os.environ.get("MOBJ_SHARED", "../shared"))
    started, run = time.monotonic(), Run(sys.argv[1:])
    for name in sys.argv[1:]:
        print(f"{time.monotonic() - started:4.0f} s: starting {name}", flush=True)
        getattr(run, name)()
    run.finish()
    counts = collections.Counter(result.outcome for result in run.results)
    for result in run.results:
        if result.outcome == "failed":
            print(f"failed: {result.name}")
    print(f"{time.monotonic() - started:4.0f} s: done")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    sys.exit(1 if counts["failed"] or not counts["passed"] else 0)


if __name__ == "__main__":
    main()
