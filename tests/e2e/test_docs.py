"""The examples in the README and the docs run, and their links resolve."""
import os
import re
import shlex
import signal

import pytest

from harness import BUILD, ROOT, mobj, mobj_json, recording, run

PAGES = {str(path.relative_to(ROOT)): path.read_text()
         for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
LEFT_OUT = re.compile(r"""
      \./run | git\s | cd\s     # they fetch, build or test the checkout, as this suite's caller has
    | sudo\s(?!mobj\s)          # they change the machine
    | mobj\sui\b                # it serves until it is stopped; test_ui.py runs it
""", re.X)
CANNOT_BE_ASKED = re.compile(r"""
      \b(OBJECTS?|NAME)\b       # a placeholder
    | \bcpi\b                   # it needs hardware counters
    | \bL1_Set\b                # not every machine describes its caches
""", re.X)


def commands_in(text):
    """Each `$` line, with those that continue it, and the output shown under it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
    shown = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", blocks, re.M)
    return [(command, output) for command, output in shown if not LEFT_OUT.match(command)]


def made_quick(command):
    """Without `sudo`, which only adds detail, and with the samples cut short."""
    return re.sub(r"build/samples/\w+", r"\g<0> --seconds 0.4", command.removeprefix("sudo "))


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if commands_in(text)])
def test_commands_run(page, folder, monkeypatch):
    (folder / "build").symlink_to(BUILD)
    monkeypatch.setenv("PATH", f"{BUILD}{os.pathsep}{os.environ['PATH']}")
    for command, shown in commands_in(PAGES[page]):
        done = run("bash", "-o", "pipefail", "-c", made_quick(command), status=None)
        printed = done.stdout
        was_cut_short = "| head" in command and done.returncode == 128 + signal.SIGPIPE
        assert done.returncode == 0 or was_cut_short, (command, done.stderr)
        if written := re.search(r"mobj record .*?-o (\S+)", command):
            assert mobj_json("info", written[1])["samples"] > 0, command
        elif shown:
            assert printed, command
        assert set(re.findall("^Object: .*", shown, re.M)) <= set(printed.splitlines()), command


def questions_in(text):
    """The arguments of the reading commands outside `console` blocks, without their files."""
    text = re.sub(r"^```console\n.*?^```", "", text, flags=re.M | re.S)
    lines = re.findall(r'^ *mobj ((?:report|diagnose|drill) .*?)(?: >>? [a-zA-Z_.$"]+)?$',
                       text, re.M)
    lines += [f"report {options}" for options in re.findall(r"`(--by [^`]+)`", text)]
    return [[word for word in shlex.split(line, comments=True)
             if not word.endswith((".mobj", ".data"))]
            for line in lines if not CANNOT_BE_ASKED.search(line)]


def test_questions_about_any_recording_are_understood():
    file = recording("slow_holder")
    questions = {tuple(question) for text in PAGES.values() for question in questions_in(text)}
    assert len(questions) > 40
    answers = {(verb, *rest): mobj(verb, file, *rest, status=None)
               for verb, *rest in sorted(questions)}
    verdicts = 0, 3, 4
    assert {question: done.stderr for question, done in answers.items()
            if done.returncode not in verdicts} == {}


def test_every_sample_has_a_tutorial_with_commands():
    tutorials = "".join(text for page, text in PAGES.items() if page.startswith("docs/tutorials/"))
    commands = " ".join(command for command, _ in commands_in(tutorials))
    assert set(re.findall(r"build/samples/(\w+)", commands)) == {
        source.stem for source in (ROOT / "samples").glob("*.c")}


def test_every_kind_of_finding_is_explained():
    table = (ROOT / "engine/diagnose/kinds.h").read_text()
    kinds = re.findall(r'^ +ROW\(\w+, "(.+?)"', table, re.M)
    explained = re.findall(r"^### .*\(`(.+)`\)$", PAGES["docs/diagnose.md"], re.M)
    assert kinds and sorted(explained) == sorted(kinds)


def test_the_readme_reaches_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", PAGES["README.md"]))
    assert set(PAGES) - linked == {"README.md"}


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.M | re.S)


def anchors(path):
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(path.read_text()), re.M)}


def test_relative_links_resolve():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(text))):
            name, _, anchor = link.partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append((page, link))
    assert not broken
