"""`mobj top`, in tmux."""
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import MOBJ, imported, mobj, mobj_json, need_perf_events, run, sample, tool

# For 20 s, CPU 0 costs 5 a second, CPU 1 costs 3 and CPU 2 costs 1. CPU 3 has one early event.
EVENTS = "tstamp,cpuid,vaddr,weight\n0.0,3,256,1000\n" + "".join(
    f"{second}.5,{cpu},{64 * (cpu + 1)},{5 - 2 * cpu}\n"
    for second in range(20) for cpu in range(3))


class Terminal:
    """Runs top in a shell that then says how it ended, and whether the terminal is as it was."""

    def __init__(self, folder, arguments, after):
        self.tmux = (tool("tmux"), "-u", "-f", "/dev/null", "-S", folder / "tmux")
        (folder / "tmp").mkdir()
        top = shlex.join(map(str, [MOBJ, "top", *arguments]))
        script = (f"trap : INT; echo earlier; before=$(stty -g); export TMPDIR={folder}/tmp; "
                  f"sh -c 'echo $$ >pid; exec \"$@\"' - {top} {after}; "
                  'echo "status $? $([ "$before" = "$(stty -g)" ] && echo restored)."; sleep 600')
        run(*self.tmux, "new-session", "-d", "-x", 100, "-y", 24, "sh", "-c", script)

    def shows(self, pattern):
        deadline = time.monotonic() + 60
        while True:
            screen = run(*self.tmux, "capture-pane", "-p").stdout
            if re.search(pattern, screen, re.M):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.03)

    def press(self, *keys):
        run(*self.tmux, "send-keys", *keys)

    def ends_with(self, status):
        screen = self.shows(r"^status \d+ .*\.")
        assert f"status {status} restored." in screen and screen.startswith("earlier\n"), screen
        assert "mobj top:" not in screen and "Sanitizer" not in screen and not os.listdir("tmp")
        return screen


@pytest.fixture(name="top")
def top_fixture(folder):
    started = []

    def start(*arguments, after=""):
        started.append(Terminal(folder, arguments, after))
        return started[-1]

    yield start
    for terminal in started:
        run(*terminal.tmux, "kill-server", status=None)


def test_keys_change_the_object_and_the_filter_and_undo(top):
    terminal = top(imported(EVENTS), "--by", "CPU", "--window", 4)
    assert "1,000" not in terminal.shows(r"ended.*the last 4.00 s(.*\n)+ +36 .*<Total>")
    terminal.press("Down", "a")
    terminal.shows(r"^Filter: CPU == 1\n(.*\n)+ +12 .*<Total>")
    terminal.press("b", "Vadr", "Enter")
    terminal.shows(r"Vaddr\?")
    terminal.press("b", "Vaddr", "Enter", "o")
    terminal.shows(r"^Filter: \(CPU == 1\) \|\| \(Vaddr == 0x80\)$")
    terminal.press("Tab")
    terminal.shows(r"AllocSite$")
    terminal.press("u", "u", "u", "u", "w")
    terminal.shows(r"^Filter: none\n(.*\n)+ +1,180 .*<Total>")
    terminal.press("/", "CPU > 1", "Enter", "m", "samples", "Enter")
    terminal.shows(r"^ +21 .*<Total>")
    terminal.press("u", "u", "u")
    terminal.shows("nothing to undo")
    terminal.press("q")
    terminal.ends_with(0)


def test_a_resize_keeps_the_selection_in_view(top):
    terminal = top(imported(EVENTS), "--by", "Seconds", "--window", 99)
    terminal.shows("<Total>")
    terminal.press(*["Down"] * 30)
    for width, height, pattern in ((70, 9, r" 19\n.*undo"), (3, 2, "^mob$"),
                                   (120, 40, r" 0\n(.*\n)+.* 19\n(.*\n)+.*q quit")):
        run(*terminal.tmux, "resize-window", "-x", width, "-y", height)
        terminal.shows(pattern)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_terminal_as_it_was(top, number):
    terminal = top(imported(EVENTS))
    terminal.shows("<Total>")
    terminal.press("b")
    terminal.shows("^Objects:")
    os.kill(int(Path("pid").read_text()), number)
    terminal.ends_with(128 + number)


def test_a_command_is_watched_saved_and_ended(top):
    terminal = top("--", sample("false_sharing"), "--seconds", 600)
    terminal.shows(r"recording(.*\n)+.*count_in_array")
    terminal.press("s")
    terminal.shows("Saved top.1.mobj")
    assert mobj_json("report", "top.1.mobj", "--by=Function")["total"]["samples"] > 0
    terminal.press("q")
    terminal.ends_with(0)
    assert not list(Path().glob("top.1.mobj?*"))


def test_the_end_of_a_command_is_shown_and_its_output_follows(top):
    terminal = top("--", "sh", "-c", "echo to-file; echo to-terminal >&2; sleep 0.3; exit 3",
                   after=">out")
    assert "to-terminal" not in terminal.shows("ended with status 3")
    terminal.press("s", "s")
    terminal.shows("Saved top.2.mobj")
    assert mobj_json("info", "top.2.mobj")["experiments"][0]["complete"]
    terminal.press("q")
    assert "to-terminal" in terminal.ends_with(3) and Path("out").read_text() == "to-file\n"


def test_a_command_that_cannot_start_is_explained(top):
    assert "no-such-program" in top("--", "./no-such-program").ends_with(1)


def test_a_process_outlives_top(top):
    need_perf_events()
    with subprocess.Popen([sample("false_sharing"), "--seconds", "600"]) as process:
        try:
            terminal = top("--pid", process.pid)
            terminal.shows("count_in_array")
            terminal.press("q")
            terminal.ends_with(0)
            assert process.poll() is None
        finally:
            process.kill()


def test_a_file_is_followed_to_its_end(top):
    with subprocess.Popen([MOBJ, "record", "-o", "live.mobj", "cat"], stdin=subprocess.PIPE):
        while mobj("info", "live.mobj", status=None).returncode:
            time.sleep(0.02)
        terminal = top("live.mobj")
        terminal.shows("mobj top: recording")
    terminal.shows("mobj top: ended")


def test_findings_show_above_and_set_the_filter(top):
    file = imported("tstamp,tid,cpuid,pc,vaddr,op,size\n" + "".join(
        f"{row}000000,{row % 2 + 1},{row % 2},4096,{4096 + row % 2 * 8},store,8\n"
        for row in range(2000)))
    finding = mobj_json("diagnose", file)["findings"][0]
    terminal = top(file, "--by", "Vaddr")
    terminal.shows(r"^1\. .*False sharing(.*\n)+.*<Total>")
    terminal.press("1")
    terminal.shows(re.escape(f"Filter: {finding['filter']}"[:100]))


@pytest.mark.parametrize("arguments, message", [
    (("a.mobj", "--pid", 1), "only one of them"), (("./server", "8"), "goes after --"),
    (("a.mobj", "--heap"), "is for recording"), (("--", "true"), "needs a terminal")])
def test_wrong_calls(arguments, message):
    assert message in mobj("top", *arguments, status=2, start_new_session=True).stderr
