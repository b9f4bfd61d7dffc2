"""Debug information in the forms in which distributions and build systems ship it."""
import http.server
import os
import re
import shutil
import threading
import time
from pathlib import Path

import pytest

from harness import ROOT, mobj, need_perf_events, needs_x86, program, record, report, run, tool

SOURCE = ROOT / "tests/programs/named_structs.c"
FLAGS = "-O2", "-g", "-pthread", "-D_GNU_SOURCE"


@pytest.fixture(autouse=True)
def sampling():
    need_perf_events()


def labels(by, condition="IS_ATOMIC && !IS_KERNEL"):
    table = report("run.mobj", by, "--metrics", "samples", "--filter", condition)
    return {"/".join(label or "" for label in row["labels"]) for row in table["rows"]
            if row["samples"] > 0.1 * table["total"]["samples"]}


def notes():
    done = mobj("report", "run.mobj", "--by", "Function")
    return " ".join((done.stdout + done.stderr).split())


def assert_fully_named(binary, **environment):
    """Takes types, location lists, ranges of inlined code and lines."""
    done = record(binary, "heap", env={**os.environ, **environment})
    assert labels("Field") == {"tally.hits", "tally.misses"}
    assert any(re.fullmatch(r"note_miss/named_structs.c:\d+", place)
               for place in labels("Function,SourceLine"))
    assert f"{Path(binary).name}:" not in notes()
    return done


def split_debug_file(built, name):
    run(tool("objcopy"), "--only-keep-debug", built, f"{name}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={name}.debug", built, name)


@needs_x86
def test_sections_compressed_with_zstd():
    if run(tool("objcopy"), "--compress-debug-sections=zstd", program("named_structs.c"), "packed",
           status=None).returncode:
        pytest.skip("this objcopy has no zstd")
    assert_fully_named("./packed")


@needs_x86
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("gcc", 5, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_a_package_of_split_units(compiler, version, packer):
    Path("first.c").write_text("struct other { int a; } other; int get(void) { return other.a; }")
    run(tool(compiler), *FLAGS, f"-gdwarf-{version}", "-gsplit-dwarf", "-c", "first.c", SOURCE)
    run(compiler, "-pthread", "first.o", "named_structs.o", "-o", "split")
    os.mkdir("store")
    run(tool(packer), "first.dwo", "named_structs.dwo", "-o", "store/split.dwp")
    os.remove("first.dwo")
    os.remove("named_structs.dwo")
    if version == 4:
        record("./split")
        assert "split.dwp, which are missing" in notes() and "with -g" not in notes()
        assert_fully_named("./split", MOBJ_DEBUG_PATH="store")
    else:
        shutil.move("store/split.dwp", ".")
        assert_fully_named("./split")


def share_by_dwz():
    split_debug_file(program("named_structs.c"), "bare")
    shutil.copy("bare.debug", "twin.debug")
    run(tool("dwz"), "-m", "common.debug", "-M", "/usr/lib/debug/.dwz/mobj-test/common.debug",
        "bare.debug", "twin.debug")


@needs_x86
def test_the_file_that_dwz_shares():
    share_by_dwz()
    os.makedirs("store/.dwz/mobj-test")
    shutil.move("common.debug", "store/.dwz/mobj-test")
    record("./bare")
    assert "needs the shared file common.debug" in notes() and "with -g" not in notes()
    assert_fully_named("./bare", MOBJ_DEBUG_PATH="store")


@needs_x86
def test_mini_debug_info_names_the_functions():
    run(tool("objcopy"), "--only-keep-debug", program("named_structs.c"), "mini")
    run("objcopy", "--strip-all", "--keep-symbol=count_hits", "--keep-symbol=count_misses", "mini")
    run(tool("xz"), "mini")
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz",
        program("named_structs.c"), "bare")
    record("./bare")
    assert labels("Function") == {"count_hits", "count_misses"}
    assert "MiniDebugInfo" in notes() and "with -g" not in notes()


def build_id(path):
    return re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", path, status=None).stdout)[1]


@pytest.fixture
def server(monkeypatch, folder):
    """A debuginfod server on loopback, for the files in `offered`, after `delay` seconds."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            file = listener.offered.get(self.path.split("/")[2])
            if not file:
                return self.send_error(404)
            if not stopping.wait(listener.delay):
                self.send_response(200)
                self.send_header("Content-Length", str(len(file)))
                self.end_headers()
                self.wfile.write(file)

        def log_message(self, *arguments):
            pass

    stopping = threading.Event()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.offered, listener.delay = {}, 0
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{listener.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(folder / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=listener.serve_forever, args=(0.05,)).start()
        yield listener
        stopping.set()
        listener.shutdown()


def offer(server, *names):
    for name in names:
        server.offered[build_id(name)] = Path(name).read_bytes()
        os.remove(name)


@needs_x86
def test_debuginfod_gives_the_debug_file_and_the_shared_one(server):
    share_by_dwz()
    offer(server, "bare.debug", "common.debug")
    assert "downloaded debug information for bare" in assert_fully_named("./bare").stderr
    server.offered.clear()
    assert "downloaded" not in assert_fully_named("./bare").stderr


@needs_x86
def test_a_slow_download_serves_the_next_recording(server):
    split_debug_file(program("named_structs.c"), "bare")
    offer(server, "bare.debug")
    server.delay = 4
    assert "downloaded debug information for bare" in record("./bare").stderr
    assert "record again to use it" in notes()
    assert_fully_named("./bare")


def test_a_server_that_does_not_answer_is_given_up(server):
    split_debug_file(program("named_structs.c"), "bare")
    offer(server, "bare.debug")
    server.delay = 100
    began = time.monotonic()
    assert "gave up" in record("./bare", env={**os.environ, "DEBUGINFOD_TIMEOUT": "1"}).stderr
    assert time.monotonic() - began < 50
    assert "debuginfod server" in notes()


def test_a_jitdump_names_generated_code():
    record(tool("node"), "--perf-prof", "-e",
           "function churn(n) { let x = 1; while (n--) x = (x * 31 + n) | 0; return x }"
           "for (const end = Date.now() + 300; Date.now() < end;) globalThis.sum = churn(1e6)")
    assert any("churn" in name for name in labels("Function", "!IS_KERNEL"))
