"""Starts Debian's servers for tests and benchmarks, as an ordinary user, on private sockets."""
import contextlib
import glob
import os
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

NOBODY = 65534


@dataclass
class Server:
    pid: int
    folder: Path  # any user may write to it


def ordinary_user():
    """Options for subprocess."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def postgres_tool(name):
    """The program's path, or None. Debian keeps the server's out of PATH."""
    folders = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]]))


def pgbench(server, *arguments):
    """A command."""
    return [postgres_tool("pgbench"), "-h", str(server.folder), "-U", "mobj",
            *map(str, arguments), "postgres"]


@contextlib.contextmanager
def open_folder():
    with tempfile.TemporaryDirectory(prefix="mobj-server-") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@contextlib.contextmanager
def serving(command, folder, is_ready):
    with open(folder / "log", "w") as log, subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            **ordinary_user()) as process:
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield Server(process.pid, folder)
        finally:
            process.send_signal(signal.SIGINT)


@contextlib.contextmanager
def postgres(scale):
    """With pgbench's tables. It does not wait for the disk, so CPUs and locks bound it."""
    with open_folder() as folder:
        subprocess.run([postgres_tool("initdb"), "-D", "data", "-U", "mobj", "-A", "trust",
                        "--no-sync", "--no-locale"], cwd=folder, check=True, capture_output=True,
                       **ordinary_user())
        command = [postgres_tool("postgres"), "-D", "data", "-k", str(folder),
                   "--listen_addresses=", "--fsync=off", "--max_wal_size=8GB"]
        ask = [postgres_tool("pg_isready"), "-q", "-h", str(folder), "-U", "mobj", "-d", "postgres"]
        with serving(command, folder, lambda: subprocess.run(ask).returncode == 0) as server:
            subprocess.run(pgbench(server, "-i", "-s", scale), check=True, capture_output=True)
            yield server


@contextlib.contextmanager
def memcached(port):
    """On the loopback address, as its load generator needs a port."""
    def is_ready():
        return subprocess.run(["memcping", "-q", f"--servers=127.0.0.1:{port}"],
                              capture_output=True).returncode == 0

    with open_folder() as folder:
        command = ["memcached", "-l", "127.0.0.1", "-p", str(port), "-t", "4", "-m", "512"]
        with serving(command, folder, is_ready) as server:
            yield server
