"""The CPU time that `mobj top` adds to the recording that it watches."""
import os
import pty
import select
import time
from pathlib import Path

from measure import BUILD, MOBJ, print_table

SETTLING, SECONDS = 2, 9
PROGRAMS = {
    "false_sharing": ["--", BUILD / "samples/false_sharing", "--seconds", 600],
    "global_lock, --sync": ["--sync", "--", BUILD / "samples/global_lock", "--seconds", 600],
    "python3": ["--", "python3", "-c", "import json\nwhile 1: json.loads(json.dumps([1] * 99))"],
}


def own_cpu_seconds(pid):
    """Of top alone: the recorder is its child."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def watch_screen(terminal, seconds):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 1 << 16)


def share_of_a_cpu(arguments):
    pid, terminal = pty.fork()
    if not pid:
        os.execve(MOBJ, ["mobj", "top", *map(str, arguments)], {**os.environ, "TERM": "xterm"})
    watch_screen(terminal, SETTLING)
    before = own_cpu_seconds(pid)
    watch_screen(terminal, SECONDS)
    used = own_cpu_seconds(pid) - before
    os.write(terminal, b"q")
    os.waitpid(pid, 0)
    os.close(terminal)
    return used / SECONDS


def run():
    print_table((f"top, for {SECONDS} s", "of a CPU"),
                *((name, f"{share_of_a_cpu(words):.2%}") for name, words in PROGRAMS.items()))
