"""Builds the Go and Java programs that tests profile, and asks what they share."""
import functools
import os
import tempfile
from pathlib import Path

from harness import CACHE, ROOT, conda_tool, mobj, mobj_json, open_folder, report, run, tool


def new_folder():
    folder = Path(tempfile.mkdtemp(dir=open_folder().name))
    folder.chmod(0o755)
    return folder


@functools.cache
def go_program(source, toolchain="debian", *flags):
    go = tool("go") if toolchain == "debian" else conda_tool("go", "go")
    output = new_folder() / Path(source).stem
    settings = {"GOCACHE": str(CACHE / "mobj/go"), "GOTOOLCHAIN": "local", "GOFLAGS": ""}
    run(go, "build", *flags, "-o", output, ROOT / source, env=os.environ | settings, timeout=600)
    return output


@functools.cache
def java_classes():
    folder = new_folder()
    run(tool("javac"), "--release", 17, "-d", folder, ROOT / "samples/java/Contention.java",
        ROOT / "tests/programs/Churn.java")
    return folder


def java(toolchain="debian", *flags):
    """G1 is named, since a small machine would get another collector."""
    launcher = tool("java") if toolchain == "debian" else conda_tool("java", "java")
    collector = [] if any(flag.endswith("GC") for flag in flags) else ["-XX:+UseG1GC"]
    return [launcher, *collector, *flags, "-cp", java_classes()]


def found(file, kind):
    return [finding for finding in mobj_json("diagnose", file)["findings"]
            if finding["kind"] == kind]


def first_of(file, kind):
    result = mobj_json("diagnose", file)
    findings = [finding for finding in result["findings"] if finding["kind"] == kind]
    assert findings, mobj("diagnose", file).stdout
    return findings[0]


def unjudged(file):
    return [entry["what"] for entry in mobj_json("diagnose", file)["unjudged"]]


def costs(file, by, metric, clause="TRUE"):
    """By the labels of each row."""
    rows = report(file, by, "--metrics", metric, "--set", clause, "--limit", 0)["rows"]
    return {tuple(label or "" for label in row["labels"]): row[metric]
            for row in rows if row[metric]}


def share_in(file, function, metric="cpu"):
    """The share of the time in which a function is on the stack."""
    inclusive = costs(file, "Function", f"i.{metric}")
    return inclusive.get((function,), 0) / sum(costs(file, "Experiment", metric).values())
