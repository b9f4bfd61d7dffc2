"""`mobj diagnose --format markdown`. tests/browser/story.test.js opens the HTML."""
import lzma
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

from harness import ROOT, mobj, mobj_json

OWN_TAGS = {"h2", "h3", "p", "strong", "code", "pre", "blockquote", "details", "summary",
            "table", "thead", "tbody", "tr", "th", "td"}


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.words, self.in_code = set(), [], "", False
        renderer = pytest.importorskip("markdown_it").MarkdownIt("commonmark")
        self.feed(renderer.enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.in_code = tag == "code"

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        if self.in_code:
            self.code.append(data)
        else:
            self.words += data


def six_counters(name="run.mobj"):
    stored = lzma.decompress((ROOT / "tests/browser/six_counters.mobj.xz").read_bytes())
    Path(name).write_bytes(stored)
    return name


def test_markdown_has_the_findings_and_the_exit_status():
    finding = mobj_json("diagnose", six_counters())["findings"][0]
    done = mobj("diagnose", "run.mobj", "--format", "markdown", "--fail-on", "any", status=3)
    assert f"### 1. False sharing: `{finding['object']}` ({finding['share']:.1%}" in done.stdout
    assert f"`{finding['filter']}`" in done.stdout and "Costliest functions" in done.stdout
    marked, = [line for line in done.stdout.splitlines() if line.startswith(">   ")]
    assert marked.endswith(" array[index]++;")


def test_too_few_samples_are_not_all_clear():
    Path("few.csv").write_text("VADDR\n4096\n")
    mobj("import", "few.csv", "-o", "few.mobj")
    done = mobj("diagnose", "few.mobj", "--format", "markdown", "--strict", status=4)
    assert "Too few samples to tell" in done.stdout and "No findings" not in done.stdout


def test_each_file_has_its_own_findings():
    share = mobj_json("diagnose", six_counters())["findings"][0]["share"]
    shutil.copy("run.mobj", "other.mobj")
    text = mobj("diagnose", "run.mobj", "other.mobj", "--format", "markdown").stdout
    assert text.count("## mobj: ") == text.count(f"({share:.1%} of") == 2


def test_names_stay_text():
    name = six_counters("``<img src=x> [a](b) *c* | @d`.mobj")
    clause = "(TID|0) < 1 || VADDR*1*1 > 0"
    quoted = "VADDR*1*1>>6&63|0"  # in the heading and the sentences of an imbalance
    text = mobj("diagnose", name, "--format", "markdown", "--set", clause,
                "--balance", quoted).stdout
    page = Rendered(text)
    assert page.tags <= OWN_TAGS
    assert name in page.code and clause in page.code and quoted in page.code
    assert not set(page.words) & set("@|*`<[")


def test_a_damaged_scale_result_is_named():
    Path("runs").mkdir()
    six_counters("runs/a.mobj")
    six_counters("runs/b.mobj")
    Path("runs/scale.json").write_text("{")
    assert "runs/scale.json" in mobj("diagnose", "runs", "--format", "html", status=1).stderr


def test_a_file_is_judged_by_its_own_facts():
    def unjudged(*files):
        text = mobj("diagnose", *files, "--format", "markdown").stdout.split("## mobj: ")[-1]
        return [line for line in text.splitlines() if line.startswith(("> **Not", "Note:"))]

    Path("waits.csv").write_text("VADDR,TID,SOBJ,EVT_TIME\n4096,1,,\n,2,64,1000\n")
    mobj("import", "waits.csv", "-o", "waits.mobj")
    Path("bare.csv").write_text("VADDR,TID\n" + "4096,1\n8192,2\n" * 100)
    mobj("import", "bare.csv", "-o", "bare.mobj")
    assert any("Waits were not recorded" in line for line in unjudged("bare.mobj"))
    assert not any("Waits were not recorded" in line for line in unjudged("waits.mobj"))
    assert unjudged("waits.mobj", "bare.mobj") == unjudged("bare.mobj")
