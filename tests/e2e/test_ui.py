"""The server of `mobj ui`: whom it answers, what it refuses, and that it answers as report does."""
import contextlib
import http.client
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from harness import MOBJ, ROOT, mobj, mobj_json, need_perf_events, record, report, run, tool
from other_machine import add_row

SAMPLES = "VADDR,WEIGHT,TID,CPUID,TSTAMP\n" + "".join(
    f"{0x1000 + 64 * (n % 50)},{1 + n},{10 + n % 3},{n % 2},{n * 1000}\n" for n in range(600))


class Server:
    def __init__(self, url):
        self.url = url
        self.port, self.path = urlsplit(url).port, urlsplit(url).path

    def request(self, path, method="GET", **options):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            link.request(method, path, **options)
            response = link.getresponse()
            response.body = response.read()
            return response

    def ask(self, route, status=200, method="GET", **parameters):
        response = self.request(f"{self.path}api/{route}?{urlencode(parameters, True)}", method)
        assert response.status == status, response.body
        return json.loads(response.body)


@contextlib.contextmanager
def serving(*arguments, stop=signal.SIGINT, **options):
    with subprocess.Popen([MOBJ, "ui", *map(str, arguments)], text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        try:
            yield Server(process.stdout.readline().strip())
        finally:
            process.send_signal(stop)
            errors = process.communicate(timeout=60)[1]
        assert process.returncode == 0 and "runtime error" not in errors, errors


@pytest.fixture
def made():
    mobj("import", "-", "-o", "made.mobj", input=SAMPLES)
    return "made.mobj"


@pytest.fixture
def server(made):
    with serving(made, "--no-open") as started:
        yield started


def test_it_listens_on_loopback_alone(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.url)
    listening = [line.split()[1] for table in Path("/proc/net").glob("tcp*")
                 for line in table.read_text().splitlines() if line.split()[3] == "0A"]
    assert [place for place in listening if place.endswith(f":{server.port:04X}")] == [
        f"0100007F:{server.port:04X}"]


def test_every_path_wants_the_token(server, made):
    with serving(made, "--no-open", stop=signal.SIGTERM) as other:
        assert other.path != server.path
        for start in ["/", other.path, server.path[:-2] + "/", server.path[:-1] + "0/"]:
            for path in ["", "main.js", "api/summary"]:
                response = server.request(start + path)
                assert (response.status, b"token" in response.body) == (403, True)
    assert server.request(server.path[:-1]).getheader("Location") == server.path


def test_the_host_is_checked_but_a_tunnel_may_change_the_port(server):
    def status(host):
        return server.request(server.path, headers={"Host": host}).status

    assert {status(host) for host in ["localhost:9", "127.0.0.1", "[::1]:80", "LOCALHOST"]} == {200}
    assert {status(host) for host in ["example.test", "localhost.example.test", "127.0.0.10",
                                      "localhost:1@example.test", ""]} == {403}


def test_the_page_is_served_whole_and_loads_nothing_from_elsewhere(server):
    page = ROOT / "cli/ui/page"
    files = [file for file in page.rglob("*.*") if file.name != "types.js"]
    assert len(files) > 10
    for file in files:
        response = server.request(server.path + str(file.relative_to(page)))
        assert response.body == file.read_bytes(), file.name
        assert "default-src 'none'" in response.getheader("Content-Security-Policy")
    assert server.request(server.path + "../made.mobj").status == 404


def test_tables_equal_the_report(server, made):
    table = server.ask("table", by=["VA_Line", "Thread"], filter="CPUID == 1", offset=5, limit=10)
    expected = report(made, "VA_Line,Thread", "--and", "CPUID == 1", "--limit", "15")
    names = [metric["name"] for metric in table["metrics"]]
    assert table["groups"] == expected["groups"] == 75
    assert [(row["keys"], row["values"]) for row in table["rows"]] == [
        (row["keys"], [row[name] for name in names]) for row in expected["rows"][5:]]
    assert server.ask("info") == mobj_json("info", made)
    assert server.ask("timeline") == mobj_json("report", made, "--timeline")


def test_a_matrix_keeps_the_costliest_keys_of_each_object(server, made):
    matrix = server.ask("matrix", rows="VA_Line", columns="TID % 2 ? TID : -1", metric="mem",
                        limit=4)
    lines, threads = ([row["keys"][0] for row in matrix[axis]["rows"]]
                      for axis in ["rows", "columns"])
    assert (lines, threads) == (["0x71", "0x70", "0x6f", "0x6e"], [None, "11"])
    everything = report(made, "VA_Line,TID % 2 ? TID : -1", "--limit", "0")["rows"]
    assert {(lines[row], threads[column]): value for row, column, value in matrix["cells"]} == {
        tuple(row["keys"]): row["mem"] for row in everything if row["keys"][0] in lines}


def test_bad_requests_are_refused_and_the_server_goes_on(server):
    for route, parameters, complaint in [
        ("table", {"by": "Nothing"}, "Nothing"),
        ("table", {"by": ["TID"] * 9}, "at most 8"),
        ("table", {"filter": "(" * 9000}, "^"),
        ("table", {"filter": "1\0 && 0"}, "zero byte"),
        ("table", {"filter": b"\xff\x1b["}, "\\xff"),
        ("table", {"limit": 0}, "limit"),
        ("table", {"offset": -1}, "offset"),
        ("table", {"colour": "red"}, "no parameter 'colour'"),
        ("matrix", {"rows": "Thread"}, "'columns' is missing"),
        ("timeline", {"from": 9, "to": 3}, "end after"),
        ("timeline", {"from": 9}, "needs 'to'"),
        ("timeline", {"bins": 10 ** 9}, "bins"),
        ("heatmap", {"metric": "threads"}, "threads"),
        ("heatmap", {"low": 2, "high": 1}, "end after"),
        ("moment", {"thread": "x"}, "thread"),
        ("source", {"function": "#99999999999"}, "function"),
        ("layout", {}, "'name' is missing"),
    ]:
        assert complaint in server.ask(route, 400, **parameters)["error"]
    server.ask("nothing", 404)
    server.ask("define", 405, name="A", expression="1")
    server.ask("table", 405, "DELETE")
    assert server.request(server.path, "POST", headers={"Content-Length": 2 ** 40}).status == 413
    for oversized in [{"path": server.path + "?" + "x" * 70000},
                      {"path": server.path, "headers": {"X-Long": "x" * 70000}}]:
        with contextlib.suppress(ConnectionError):  # the refusal may overtake the sending
            assert server.request(**oversized).status in (414, 431)
    with socket.create_connection(("127.0.0.1", server.port)) as unfinished:
        unfinished.sendall(b"GET / HT")
        assert server.ask("table", metrics="samples")["metrics"][0]["total"] == 600


@pytest.mark.parametrize("route", ["table?by=Thread", "findings", "timeline", "heatmap"])
def test_a_question_is_dropped_when_its_client_hangs_up(server, route):
    with socket.create_connection(("127.0.0.1", server.port), 60) as link:
        request = f"GET {server.path}api/{route} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        link.sendall(request.encode(), socket.MSG_MORE)  # held back, to arrive with the hang-up
        link.shutdown(socket.SHUT_WR)
        with link.makefile("rb") as answer:
            assert b"the question was dropped" in answer.read()
    assert server.ask("table", metrics="samples")["metrics"][0]["total"] == 600


def test_the_widest_ranges_lose_nothing(server):
    most = 2 ** 64 - 1
    heatmap = server.ask("heatmap", to=most, high=most, rows=2, columns=1)
    assert sum(row["total"] for row in heatmap["rows"]) == 600
    assert server.ask("timeline", to=most, bins=4096)["threads"] == 3
    assert server.ask("moment", thread=10, time=most, reach=most)["moment"]["from"] == 597000


def test_it_changes_nothing_on_disk(made, folder):
    def contents():
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}

    before = contents()
    with serving(made, "--no-open", env={**os.environ, "TMPDIR": str(folder)}) as server:
        assert server.ask("define", method="POST", name="Odd", expression="TID & 1") == {
            "mistake": None}
        for name, expression in [("A B", "1"), ("A", "1\nmachinemodel x"), ("A", "VADR")]:
            assert server.ask("define", method="POST", name=name, expression=expression)["mistake"]
        assert server.ask("table", by="Odd")["groups"] == 2
        assert server.ask("summary")["arguments"] == [os.path.abspath(made), "--define",
                                                      "Odd TID & 1"]
        assert server.ask("undefine", method="POST", name="Thread")["mistake"]
        assert server.ask("undefine", method="POST", name="odd") == {"mistake": None}
        server.ask("table", 400, by="Odd")
        assert server.ask("summary")["arguments"] == [os.path.abspath(made)]
        assert contents() == before
    assert contents() == before


@pytest.mark.parametrize("name, shown", [("work.c", True), ("notes.txt", False)])
def test_source_is_served_only_for_named_files_that_look_like_source(name, shown):
    need_perf_events()
    Path(name).write_text("int main(void) { for (volatile long n = 0; n < 1e8; n++); } // MARK\n")
    Path("other.c").write_text("// MARK\n")
    run(tool("gcc"), "-g", "-x", "c", name, "-o", "work")
    record("./work")
    with serving("run.mobj", "--no-open") as server:
        listing = server.ask("source", function="main")
        assert listing["parts"][0]["title"].endswith(name)
        assert ("MARK" in json.dumps(listing)) == shown
        server.ask("source", 400, function=os.path.abspath("other.c"))
        server.ask("source", 400, function="main", path="other.c")


def test_code_without_debug_information_is_an_answer_and_no_failure():
    need_perf_events()
    Path("work.c").write_text("int main(void) { for (volatile long n = 0; n < 1e8; n++); }\n")
    run(tool("gcc"), "work.c", "-o", "work")
    record("./work")
    with serving("run.mobj", "--no-open") as server:
        assert "-g" in server.ask("source", function="main")["unavailable"]
        assert server.ask("disasm", function="main")["parts"][0]["lines"]


def test_a_spin_on_the_kernels_clock_page_is_on_no_lock():
    def spun_on_locks():
        return json.loads(mobj("report", "spin_counter.mobj", "--by", "Lock", "--metrics", "cpu",
                               "--and", "KNOWN(SOBJ)", "--format", "json").stdout)["rows"]

    run("tar", "xf", ROOT / "tests/browser/samples.tar.xz", "spin_counter.mobj")
    assert spun_on_locks()
    with contextlib.closing(sqlite3.connect("spin_counter.mobj")) as database, database:
        database.row_factory = sqlite3.Row
        mappings = database.execute("SELECT * FROM mappings").fetchall()
        database.execute("DELETE FROM mappings")
        for mapping in mappings:
            cells = {name: mapping[name] for name in mapping.keys()[1:-1]}
            add_row(database, "mappings", **{**cells, "path": "[vvar]"})
    assert not spun_on_locks()


def test_the_browser_gets_a_ticket_that_works_once(made, folder):
    opener = folder / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$1" >ticket.new && mv ticket.new ticket\n')
    opener.chmod(0o755)
    environment = {**os.environ, "DISPLAY": ":99", "PATH": f"{folder}:{os.environ['PATH']}"}
    with serving(made, env=environment) as server:
        for _ in range(3000):
            if Path("ticket").exists():
                break
            time.sleep(0.01)
        ticket = urlsplit(Path("ticket").read_text().strip()).path
        assert ticket != server.path
        assert server.request(ticket).getheader("Location") == server.path
        assert server.request(ticket).status == 403


def test_a_taken_port_and_a_missing_file_are_clear_errors(server, made):
    assert "another --port" in mobj("ui", made, "--no-open", "--port", server.port, status=1).stderr
    assert "port" in mobj("ui", made, "--port", "65536", status=2).stderr
    missing = mobj("ui", "missing.mobj", status=1)
    assert "missing.mobj" in missing.stderr and not missing.stdout


def test_every_route_is_documented():
    table = (ROOT / "cli/ui/routes.c").read_text()
    rows = (ROOT / "docs/analyzer.md").read_text().splitlines()
    routes = re.findall(r'\{"(\w+)", "(api/\w+)",\s+"([\w ]*)"', table)
    views = re.findall(r'ROW\((\w+),.*\n\s+\.route_parameters = "([\w ]*)"',
                       (ROOT / "cli/output/views.h").read_text())
    assert len(routes) >= 10 and len(views) >= 5
    routes += [("GET", f"api/{name}", parameters) for name, parameters in views]
    for method, path, parameters in routes:
        row, = [row for row in rows if row.startswith(f"| `{method} {path}` |")]
        assert re.findall(r"`(\w+)`", row.split("|")[2]) == parameters.split()
