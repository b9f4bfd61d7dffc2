"""`mobj try`. Verdicts are tested on rates that a script prints, so that no test times anything."""
import glob
import json
from pathlib import Path

import pytest

from harness import as_ordinary_user, interrupted, mobj, needs_two_cpus, open_build, program

RATE = "--work", r"rate (\d+)"


def trying(trials, *command, options=(), **run_options):
    done = mobj("try", trials, "--repeat", 2, "--format", "json", *options, "--", *command,
                **run_options)
    return json.loads(done.stdout)


def case(*words):
    return program("gain_cases.c"), *words


@pytest.mark.parametrize("rate, verdict, words", [
    (300, "faster", "3.00x faster (3.00x to 3.00x)"),
    (50, "slower", "2.00x slower"),
    (101, "no measurable difference", "no measurable difference"),
])
def test_the_verdict_follows_the_rate(rate, verdict, words):
    script = "sh", "-c", f'echo noise; [ -z "$MOBJ_ARENAS" ] && echo rate 100 || echo rate {rate}'
    result, = trying("arenas", *script, options=RATE)["trials"]
    assert result["verdict"] == verdict and result["speedup"] == pytest.approx(rate / 100)
    done = mobj("try", "arenas", *RATE, "--", *script)
    assert words in done.stdout and "noise" not in done.stdout + done.stderr
    assert "will run 18 times" in done.stderr and "did not take effect" in done.stdout


def test_runs_alternate_and_each_reads_the_input_afresh():
    Path("input").write_text("text\n")
    with open("input") as stdin:
        mobj("try", "arenas=7", "--repeat", 4, "--", "sh", "-c",
             'echo "${MOBJ_ARENAS:-0}$(cat)" >> log', stdin=stdin)
    assert Path("log").read_text().split() == [f"{arenas}text" for arenas in "0707700770"]


@pytest.mark.parametrize("trial, lines", [
    ("pad-heap", 2), ("pad-heap=make_tallies", 2), ("pad-heap=make_other_block", 1),
])
def test_pad_heap_parts_the_blocks_of_its_site_alone(trial, lines):
    result = trying(trial, *case("heap", 0), options=("--work", r"(\d) lines"))
    assert result["plain"]["rate"] == 1
    assert result["trials"][0]["rate"] == lines and result["trials"][0]["took_effect"]


def test_a_site_is_named_as_the_error_offers_it_and_needs_no_privilege():
    command = "--repeat", 2, "--work", r"(\d) lines", "--", *case("heap", 0)
    error = mobj("try", "pad-heap=nowhere", *command, status=1).stderr
    site = "make_tallies (" + error.split("make_tallies (")[1].split(")")[0] + ")"
    for name in site, site[len("make_tallies ("):-1]:
        done = as_ordinary_user(open_build() / "mobj", "try", f"pad-heap={name}", *command)
        assert "2.00x faster" in done.stdout


def test_padding_keeps_what_real_programs_compute():
    script = "seq 20000 | sort -r | awk '{ all = all $1 } END { print length(all) }' >> log"
    assert trying("pad-heap,huge-pages,pin", "sh", "-c", script)["trials"][0]["took_effect"]
    assert set(Path("log").read_text().split()) == {"88894"}


def test_a_static_program_takes_no_trial():
    result = trying("pad-heap", program("gain_cases.c", "-static"), "heap", 0)["trials"][0]
    assert not result["took_effect"] and "static" in result["effect"]


def refused_huge_pages():
    return int(Path("/proc/vmstat").read_text().split("thp_fault_fallback ")[1].split()[0])


def test_huge_pages_are_seen():
    setting = Path("/sys/kernel/mm/transparent_hugepage")
    if not setting.exists() or "[madvise]" not in (setting / "enabled").read_text():
        pytest.skip("huge pages are not given out on request only")
    before = refused_huge_pages()
    result = trying("huge-pages", *case("static-table"))["trials"][0]
    if not result["took_effect"] and refused_huge_pages() > before:
        pytest.skip("the machine has no huge page free")
    assert result["took_effect"] and "MiB lay in huge pages" in result["effect"]


@needs_two_cpus
def test_arenas_and_pins_are_seen():
    arenas, pin = trying("arenas,pin", *case("linger"))["trials"]
    assert arenas["effect"] == "malloc used 3 arenas, against 1 without the trial."
    assert pin["effect"] == "Threads held to one CPU: 2, against 0 without the trial."


def test_an_allocator_is_seen_loaded():
    if not glob.glob("/usr/lib*/**/libjemalloc.so.2") + glob.glob("/usr/lib*/libjemalloc.so.2"):
        pytest.skip("jemalloc is not installed")
    result = trying("allocator=libjemalloc.so.2,allocator=libnone.so", "sleep", 0.1)
    there, missing = result["trials"]
    assert there["took_effect"] and not missing["took_effect"]


@pytest.mark.parametrize("arguments, status, message", [
    (["huge-page", "true"], 2, "did you mean 'huge-pages'"),
    (["pin"], 2, "a trial and a command"),
    (["pin,", "true"], 2, "parted by commas"),
    (["pin=1", "true"], 2, "takes no value"),
    (["allocator", "true"], 2, "allocator=LIBRARY"),
    (["allocator=/etc/passwd", "true"], 2, "defines malloc"),
    (["arenas=0", "true"], 2, "whole number"),
    (["pin", "--repeat", "1", "true"], 2, "--repeat"),
    (["pin", "--work", "(", "true"], 2, "bad regular expression"),
    (["pin", "--work", "[0-9]+", "echo", "words"], 1, "it last printed:\nwords"),
    (["pin", "no-such-command"], 1, "no such command"),
    (["pin", "--", "sh", "-c", "echo why >&2; exit 7"], 1, "7 as it is; it last printed:\nwhy"),
    (["pin", "--", "sh", "-c", "kill -SEGV $$"], 1, "ended by signal 11"),
])
def test_what_goes_wrong_is_explained(arguments, status, message):
    done = mobj("try", *arguments, status=status)
    assert message in done.stderr and not done.stdout


def test_an_interrupt_ends_the_command_and_shows_the_finished_rounds():
    output, errors = interrupted("try", "pin", finished_runs=6)
    assert "interrupted after 6 of 18 runs" in errors
    assert "the median of 2 runs" in output
