"""`mobj shell`, from scripts and at a real terminal."""
import json
import time
from pathlib import Path

import pytest
from harness import MOBJ, ROOT, imported, mobj, recording, report, run, tool

SAMPLES = "addr,tid,cpu,weight\n64,1,0,50\n72,2,1,30\n128,1,0,20\n256,3,1,10\n,3,1,1\n"


def tables(file, *lines):
    done = mobj("shell", file, "--format", "json", input="\n".join(lines))
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_rows_compose_and_undo_restores():
    shown = tables(imported(SAMPLES), "VA_Line", "and row 1", "or row 2,4", "Vaddr", "undo",
                   "Vaddr", "redo", "memobj Vaddr", "clear", "cpu_sel 1", "thread_select 2-2",
                   "Vaddr,Thread", "filters WEIGHT == 20", "cpu_select all", "thread_select all",
                   "vad")
    assert shown[1]["filter"] == "(VA_Line == 0x1) || (VA_Line == 0x2 || !KNOWN(VA_Line))"
    assert [table["total"]["mem"] for table in shown] == [111, 101, 80, 101, 30, 20]


def test_a_list_of_objects_is_read_to_the_end_of_its_line():
    shown = tables(imported(SAMPLES), "Thread,VADDR >> 7", "Thread, CPU", "set CPUID == 0",
                   'filters ""', "CPU,BITS(VADDR,7,6)")
    assert [table["by"] for table in shown] == [
        ["Thread", "VADDR >> 7"], ["Thread", "CPU"], ["CPU", "BITS(VADDR,7,6)"]]
    assert shown[2]["filter"] == ""


def test_settings_and_definitions_apply():
    (table,) = tables(imported(SAMPLES), "mobj_define Odd TID & 1  # a comment", "metrics samples",
                      "sort -name", "limit 1", "odd")
    assert [(row["keys"], row["samples"]) for row in table["rows"]] == [(["1"], 4)]


@pytest.mark.parametrize("line, message", [
    ("Vadrd", "did you mean Vaddr"), ("me", "may mean"), ("set row 1", "no table"),
    ("and VADDR ==", "^"), ("undo", "nothing to undo"), ("limit many", "number of rows"),
    ("metrics meme", "mem"), ("source", "needs FUNCTION"), ("script lines", "nest deeper"),
    ("outfile run.mobj", "exists"), ("cpu_select 3-1", "not a list")])
def test_an_error_stops_a_script(line, message):
    Path("lines").write_text(f"limit 5\n{line}\nVaddr\n")
    done = mobj("shell", imported(SAMPLES), "--script", "lines", status=None)
    assert done.returncode in (1, 2) and done.stdout == ""
    assert message in done.stderr and "lines:2" in done.stderr


def test_outfile_and_quit():
    done = mobj("shell", imported(SAMPLES), "-c", "outfile out.csv", "-c", "printmode csv",
                "-c", "metrics mem", "-c", "CPU", "-c", "quit", "-c", "nonsense")
    assert done.stdout == "" and Path("out.csv").read_text() == "CPU,CPU_label,mem\n0,,70\n1,,41\n"


def test_every_command_runs_and_is_documented():
    file = recording("false_sharing")
    promises = {
        "indxobj Thread": "worker0", "mobj_list": "VA_Line", "indxobj_list": "Seconds",
        "data_objects": "array", "data_single array": "array", "data_layout array": "offset",
        "data_layout": "offset", "functions": "count_in_array", "pcs": "count_in_array+0x",
        "fsingle count_in_array": "false_sharing.c:", "callers-callees": "inclusive",
        "csingle count_in_array": "caller", "calltree": " count_in_array",
        "lines": "false_sharing.c:", "source count_in_array": "array[index]++",
        "disasm count_in_array": "ret", "filters": "Filter: none", "thread_list": "worker5",
        "cpu_list": "HW_CORE", "metrics": "default", "metric_list": "Distinct threads",
        "header": "false_sharing", "overview": "samples", "describe": "VADDR",
        "timeline": "worker3", "diagnose": "samples", "help und": "undo"}
    for line, promised in promises.items():
        assert promised in mobj("shell", file, "-c", line).stdout, line
    reference = (ROOT / "docs/shell.md").read_text()
    for line in mobj("shell", file, "-c", "help").stdout.splitlines():
        assert f"`{line.split()[0]}" in reference


class Terminal:
    def __init__(self, folder, *command):
        self.tmux = (tool("tmux"), "-f", "/dev/null", "-S", folder / "tmux")
        run(*self.tmux, "new-session", "-d", "-x", 4000, "-y", 200, *command)
        self.prompts = 0
        self.wait_for_prompt()

    def wait_for_prompt(self):
        self.prompts += 1
        for _ in range(600):
            screen = run(*self.tmux, "capture-pane", "-p", "-J", "-S", "-").stdout
            if screen.count("(mobj)") >= self.prompts:
                return screen.split("(mobj)")[-2]
            time.sleep(0.05)
        pytest.fail(screen)

    def type(self, *keys):
        run(*self.tmux, "send-keys", *keys, "Enter")
        return self.wait_for_prompt()

    def table(self, *keys):
        return json.loads(self.type(*keys).splitlines()[1])


def test_the_drill_at_a_terminal_gives_the_tables_of_report(folder):
    file = recording("false_sharing")
    terminal = Terminal(folder, MOBJ, "shell", file)
    try:
        assert "  1  " in terminal.type("VA_Li", "Tab")
        terminal.type("printmode json")
        assert "Filter: VA_Line == 0x" in terminal.type("set row 1")
        line = terminal.table("VA_Line")
        terminal.type("and row 1")
        addresses = terminal.table("Vaddr")
        assert addresses == report(file, "Vaddr", "--set", addresses["filter"])
        assert addresses["groups"] == 6 and addresses["total"]["mem"] == line["total"]["mem"]
        terminal.type("and row 1")
        terminal.type("or row 2")
        assert terminal.table("Thread")["groups"] == 2
        assert "did you mean" in terminal.type("Thraed")
        terminal.type("undo")
        narrow = terminal.table("Up", "Up", "Up")
        assert narrow["groups"] == 1 and narrow == report(file, "Thread", "--set", narrow["filter"])
        for name in ("Seconds", "Core"):
            assert terminal.table(name) == report(file, name, "--set", narrow["filter"])
    finally:
        run(*terminal.tmux, "kill-server", status=None)
