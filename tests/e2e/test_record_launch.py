"""Starting and ending a recording: the program is as without mobj, and no file is lost."""
import os
import pty
import resource
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (MOBJ, NOBODY, SANITIZED, mobj, needs_root, open_build, program, record, run,
                     tool)
from record_support import (FILE, cases, counted, has_recorded, info, need, recording, rows, total,
                            wait_until)


def test_the_program_keeps_its_streams_and_exit_status():
    done = record("sh", "-c", "cat; echo own >&2; exit 7", input="through\n", status=7)
    assert done.stdout == "through\n"
    assert [line for line in done.stderr.splitlines() if not line.startswith("mobj: ")] == ["own"]
    assert "0 lost" in done.stderr and f"wrote {FILE}; next: mobj " in done.stderr
    facts = info()
    assert facts["complete"] and facts["exit_status"] == 7
    assert facts["command"] == "sh -c 'cat; echo own >&2; exit 7'"
    assert facts["cpus"] >= len(os.sched_getaffinity(0))
    assert os.listdir() == [FILE]


def test_a_program_that_a_signal_ends():
    done = record("sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)
    assert "ended by signal 9" in done.stderr and info()["complete"]


@pytest.mark.parametrize("command", [
    ["grep", "-E", "^(SigBlk|SigIgn|Cpus_allowed|Umask|NoNewPrivs)", "/proc/self/status"],
    ["sh", "-c", "cat /proc/self/limits; ls /proc/self/fd; nice; env"]])
def test_the_program_inherits_what_mobj_did(command):
    need("clock")

    def be_unusual():
        for ignored in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE):
            signal.signal(ignored, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (99, hard))

    alone = run(*command, preexec_fn=be_unusual).stdout
    assert record(*command, preexec_fn=be_unusual).stdout == alone


@pytest.mark.parametrize("command, message", [
    ("no-such-command", "no such command"), ("./plain", "Permission denied"),
    ("ls -l", "sh -c"), ("A=1", "env"), ("all", "--sync"), ("job", "try ./job"),
    ("./job", "interpreter")])
def test_a_command_that_cannot_start_leaves_no_file_and_replaces_none(command, message):
    Path("plain").write_text("")
    Path("job").write_text("#!/no/such/shell\n")
    Path("job").chmod(0o755)
    Path(FILE).write_text("earlier")
    assert message in mobj("record", command, status=1).stderr
    record(command, status=1)
    assert sorted(os.listdir()) == ["job", "plain", FILE]
    assert Path(FILE).read_text() == "earlier"


@pytest.mark.parametrize("name, message", [(FILE, "--force"), ("no/folder.mobj", "no/folder.mobj")])
def test_a_file_that_cannot_be_made_is_refused_before_the_program_runs(name, message):
    Path(FILE).write_text("earlier")
    assert message in mobj("record", "-o", name, "touch", "ran", status=1).stderr
    assert os.listdir() == [FILE] and Path(FILE).read_text() == "earlier"


def test_names():
    Path("run.9.mobj").write_text("")
    mobj("record", "--no-states", "true")
    pid = record("sh", "-c", "echo $$", output="%h-%r-%p-%%.mobj",
                 env={**os.environ, "SLURM_PROCID": "12"}).stdout.strip()
    expanded = f"{socket.gethostname()}-12-{pid}-%.mobj"
    assert set(os.listdir()) == {"run.9.mobj", "run.10.mobj", expanded}


@pytest.mark.parametrize("arguments, message", [
    ("", "nothing to record"), ("--rate 0 true", "--rate"), ("--source pebs true", "hardware"),
    ("--pid 1 true", "--pid"), ("--pid 1 --heap", "must start the command"),
    ("--sync=often true", "microseconds"), ("--toggle-signal KILL true", "USR1"),
    ("--duration 0 true", "above 0"), ("--paused --delay 1 true", "one of them"),
    ("--source signal --counters cycles true", "perf events"), ("-o a%b true", "%p"),
    ("-o a% true", "%p"), ("-o - true", "not a stream")])
def test_wrong_calls(arguments, message):
    assert message in mobj("record", *arguments.split(), status=2).stderr
    assert not os.listdir()


def test_no_such_process():
    assert "no process 2147483647" in mobj("record", "--pid", 2**31 - 1, status=1).stderr


@needs_root
@pytest.mark.parametrize("options, user", [((), NOBODY), (("--as-root",), 0)])
def test_under_sudo_the_caller_runs_the_program_and_owns_the_file(options, user):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    done = run(open_build() / "mobj", "record", "-o", FILE, *options, "sh", "-c", "id -u; id -G",
               env=sudo)
    uid, *groups = map(int, done.stdout.split())
    assert uid == user and (0 in groups) == (user == 0)
    assert (os.stat(FILE).st_uid, os.stat(FILE).st_gid) == (NOBODY, NOBODY)


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupt_leaves_a_complete_experiment(send, number):
    with recording(cases(), "obey") as recorder:
        recorder.order("1")
        send(recorder.pid, number)
        recorder.wait(60)
        assert "wrote" in recorder.finish(128 + number)
    assert info()["complete"] and counted()[0] > 0


def test_a_program_that_survives_ctrl_c_gets_it_once_and_is_recorded_on():
    script = f"trap 'echo caught' INT; echo ready; read x; read x; {cases()} child; exit 3"
    terminal, other_end = pty.openpty()
    command = [tool("setsid"), "--ctty", MOBJ, "record", "-o", FILE, "sh", "-c", script]
    with subprocess.Popen(command, stdin=other_end, stdout=subprocess.PIPE, text=True) as recorder:
        try:
            assert recorder.stdout.readline() == "ready\n"
            os.write(terminal, b"\x03")
            os.write(terminal, b"\n\n")
            assert recorder.stdout.read() == "caught\n" and recorder.wait(60) == 3
        finally:
            os.close(terminal)
            os.close(other_end)
    assert info()["exit_status"] == 3


def test_a_killed_recorder_leaves_a_readable_file_and_an_unharmed_program():
    with recording(cases(), "obey") as recorder:
        recorder.order("1")
        wait_until(lambda: has_recorded("cpu", 50e6), "a report sees the samples")
        assert not info()["complete"]
        recorder.kill()
        recorder.wait()
        recorder.order("2")
    assert counted()[0] > 0 and counted()[1] == 0
    done = mobj("report", FILE, "--by", "Thread")
    assert "incomplete" in done.stdout + done.stderr


def test_a_full_disk_ends_the_recording_but_not_the_program():
    with recording(cases(), "obey") as recorder:
        recorder.order("1")
        wait_until(lambda: has_recorded("cpu", 50e6), "a report sees the samples")
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        recorder.hear(f"{FILE} is incomplete")
        recorder.order("2")
        recorder.finish(1)
    assert not info()["complete"] and counted()[0] > 0


@pytest.mark.parametrize("verb", [("record", "-f", "-o", FILE, "touch", "ran"),
                                  ("import", "--force", "-o", FILE, "-")])
def test_force_spares_a_file_that_is_being_recorded(verb):
    with recording(cases(), "obey") as recorder:
        recorder.order("1")
        assert "is being recorded" in mobj(*verb, input="vaddr\n0x10\n", status=1).stderr
        recorder.finish()
    assert os.listdir() == [FILE] and info()["complete"] and counted()[0] > 0


def test_the_programs_pipes_close_when_it_closes_them():
    extra, extra_end = os.pipe()
    script = f"exec >&- <&- {extra_end}>&-; echo closed >&2; exec sleep 600"
    with recording(tool("bash"), "-c", script, pass_fds=[extra_end]) as recorder:
        os.close(extra_end)
        recorder.hear("closed")
        for end in recorder.stdout, extra:
            assert select.select([end], [], [], 30)[0]
        assert recorder.stdout.read() == "" and os.read(extra, 1) == b""
        assert select.select([recorder.stdin], [], [], 30)[0]  # by the error
        with pytest.raises(BrokenPipeError):
            os.write(recorder.stdin.fileno(), b"unread")
    os.close(extra)


def in_time_namespace(seconds):
    prefix = [tool("unshare"), "-Tf", "--monotonic", seconds]
    if run(*prefix, "true", status=None).returncode:
        pytest.skip("time namespaces cannot be made here")
    return prefix


@pytest.mark.parametrize("source", ["clock", "signal"])
@pytest.mark.parametrize("recorder, command", [(100000, None), (None, 100000), (100000, 7)])
def test_times_are_right_in_a_time_namespace(source, recorder, command):
    if source == "clock":
        need(source)
    done = run(*(in_time_namespace(recorder) if recorder else []), MOBJ, "record", "-o", FILE,
               "--source", source, "--sync=all", "--heap", "--",
               *(in_time_namespace(command) if command else []),
               program("agent_corners.c", "-Wl,-z,now", compiler="gcc"), "cancellation")
    assert " 0 lost" in done.stderr
    during = f"TSTAMP > 0 && TSTAMP < {info()['duration']}"
    assert total("cpu", during) > 30e6 and total("sync", during) > 0
    assert any(str(site).startswith("work") for site in rows("AllocSite", "mem"))


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_a_signal_reaches_the_program_once_and_the_recording_goes_on(send):
    numbers = [signal.SIGUSR1, signal.SIGALRM, signal.SIGRTMIN + 1]
    if send == os.killpg:
        numbers += [signal.SIGHUP, signal.SIGTERM, signal.SIGINT]
    script = """import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(flush=True)
while (got := signal.sigwaitinfo(signal.valid_signals())).si_signo != signal.SIGRTMAX:
    print(int(got.si_signo), got.si_pid, flush=True)"""
    with recording(sys.executable, "-c", script) as recorder:
        recorder.stdout.readline()
        for number in numbers:
            send(recorder.pid, number)
            sender = os.getpid() if send == os.killpg else recorder.pid
            assert recorder.stdout.readline() == f"{int(number)} {sender}\n"
        os.kill(recorder.pid, signal.SIGRTMAX)  # which mobj takes after all the others
        assert recorder.stdout.read() == "" and "goes on" not in recorder.finish()
    assert info()["complete"] and info()["exit_status"] == 0


@pytest.mark.parametrize("verb", ["record -f -o run.mobj true", "import -f -o run.mobj in.csv",
                                  "record -f -o run.mobj --source signal --heap true"])
def test_a_low_limit_on_descriptors_is_named_with_its_remedy(verb):
    if SANITIZED:
        pytest.skip("the sanitizers need descriptors of their own")
    Path("in.csv").write_text("addr\n1\n")
    runs = [run(tool("prlimit"), f"--nofile={limit}", MOBJ, *verb.split(), status=None)
            for limit in (4, 5, 6, 8, 10, 14, 20)]
    assert runs[0].returncode == 1
    assert all(done.returncode == 0 or done.stderr.count("`ulimit -") == 1 for done in runs), runs
