"""What recording costs a busy server, as root and as an ordinary user, beside perf record."""
import contextlib
import functools
import os
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time

from measure import MOBJ, ROOT, Skip, peer, print_table, round_count

sys.path.append(str(ROOT / "tests/e2e"))
import servers  # noqa: E402

ROUNDS = round_count(11)
SECONDS = 2
SETTLING = 0.6  # for the recorder to start, and read the server's symbols


def recorders(server):
    """Each is a command, and the options to run it with."""
    mobj = [shutil.copy(MOBJ, server.folder), "record", "-f", "--pid", server.pid, "-o"]
    perf = [peer("perf"), "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 1000,
            "-p", server.pid, "-o"]
    ways = {"as root": {}} if os.geteuid() == 0 else {}
    ways["as a user"] = servers.ordinary_user()
    return {f"{name} {way}": ([*command, f"{name} {way}"], options)
            for way, options in ways.items() for name, command in [("mobj", mobj), ("perf", perf)]}


@contextlib.contextmanager
def recording(server, command, options):
    with subprocess.Popen([str(word) for word in command], cwd=server.folder, text=True,
                          stderr=subprocess.PIPE, **options) as recorder:
        time.sleep(SETTLING)
        yield
        if recorder.poll() is not None:
            raise Skip(f"{command[0]} could not record: {recorder.stderr.read()}")
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()


def shares_kept(server, load, pattern):
    """A neighbour on the host can halve the speed for seconds, so each recorded run is set against
    the plain ones before and after it."""
    def throughput():
        done = subprocess.run(load(SECONDS), check=True, capture_output=True, text=True)
        return float(re.findall(pattern, done.stdout)[-1])

    plain, kept = [throughput()], {}
    for _ in range(ROUNDS):
        for name, recorder in recorders(server).items():
            with recording(server, *recorder):
                first, later = throughput(), throughput()
            plain.append(throughput())
            kept.setdefault(name, []).append(
                [100 * recorded / statistics.mean(plain[-2:]) for recorded in (first, later)])
    return statistics.median(plain), kept


def spread(shares):
    return "{1:.0f}% ({0:.0f} to {2:.0f})".format(*statistics.quantiles(shares, n=4))


def print_shares(load, plain, kept):
    """At first the recorder meets the server's code, and has not yet found its pace."""
    print_table((f"{load}, {plain:,.0f} a second", f"kept in the first {SECONDS} s", "after that"),
                *((name, *map(spread, zip(*pairs))) for name, pairs in kept.items()))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run():
    if not servers.postgres_tool("initdb"):
        raise Skip("PostgreSQL is not installed")
    slap = peer("memcaslap")
    with servers.postgres(scale=16) as server:
        for name, options in [("pgbench -S", ["-S"]), ("pgbench", [])]:
            load = functools.partial(servers.pgbench, server, *options, "-n", "-c16", "-j2", "-T")
            print_shares(name, *shares_kept(server, load, r"tps = ([\d.]+)"))
    port = free_port()
    with servers.memcached(port) as server:
        command = [slap, "-s", f"127.0.0.1:{port}", "-T", "2", "-c", "16", "-t"]
        print_shares("memcached", *shares_kept(server, lambda seconds: [*command, f"{seconds}s"],
                                               r"TPS: (\d+)"))
