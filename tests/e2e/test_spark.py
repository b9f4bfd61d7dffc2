"""mobj.spark on a cluster of two worker processes, which is started once for all these tests."""
import collections
import csv
import functools
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, imported, mobj_json, open_folder, recording
from python_support import damage_events, python, without_sanitizers

pytestmark = without_sanitizers
HIGH = 0xffff800000001001
METRICS = "cpu,sync,longest,threads,sync/waits,i.cpu"

QUESTIONS = f"""
    import contextlib, glob, io, os, pathlib, signal, warnings
    from mobj.spark import Fleet, __main__ as command, _files

    class Saboteur(_files.Definitions):
        '''Kills the worker process that first opens one file, while it has other tasks done.'''
        def open(self, file):
            marker = pathlib.Path(file.path).with_name("killed")
            if file.path.endswith("150.mobj") and not marker.exists():
                stat = pathlib.Path(f"/proc/{{os.getppid()}}/stat").read_text()
                worker = int(stat.rpartition(")")[2].split()[1])
                assert "ExecutorBackend" in pathlib.Path(f"/proc/{{worker}}/cmdline").read_text()
                marker.touch()
                os.kill(worker, signal.SIGKILL)
                os._exit(1)
            return super().open(file)

    def rows(frame):
        return [row.asDict() for row in frame.collect()]

    def refusal(*arguments, **options):
        try:
            unlike.report(*arguments, **options)
        except mobj.Error as error:
            return str(error)

    spark = command.start_spark(None, 2)
    with warnings.catch_warnings(record=True) as warned:
        fleet = Fleet(spark, [*glob.glob("runs/*.mobj"), "missing.mobj"])
    unlike = Fleet(spark, ["runs/0.mobj", "kernel.mobj", "weightless.mobj"],
                   define={{"Odd": "VADDR & 1"}})
    events = unlike.events("Odd", columns="VADDR,IS_STORE", metrics="samples")
    result = {{
        "damaged": fleet.damaged,
        "warned": [str(warning.message) for warning in warned],
        "findings": rows(fleet.findings()),
        "events": rows(events.where("VADDR = {HIGH}")),
        "samples": events.groupBy().sum("cost_samples").first()[0],
        "refusals": [refusal("Function", metrics="mem"), refusal("Function", metrics="cpus"),
                     refusal("Functoin")],
    }}
    fleet._definitions = Saboteur(None, [], {{}})
    result["report"] = rows(fleet.report("Function", metrics="{METRICS}"))
    sys.argv = ["mobj.spark", *files]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result["status"] = command.main()
    result["printed"] = printed.getvalue()
"""


@functools.cache
def answers():
    folder = Path(tempfile.mkdtemp(dir=open_folder().name))
    (folder / "runs").mkdir()
    files = [folder / f"runs/{number}.mobj" for number in range(200)]
    for number, file in enumerate(files):
        shutil.copy(recording("global_lock", options=("--sync",)) if number % 4 else
                    recording("false_sharing"), file)
    damage_events(shutil.copy(files[0], folder / "runs/damaged.mobj"))
    imported(f"vaddr,op,weight\n{HIGH},store,3\n", folder / "kernel.mobj")
    imported("vaddr\n8\n", folder / "weightless.mobj")
    page = (ROOT / "docs/python.md").read_text()
    command = re.search(r"```sh\npython -m mobj.spark (.*)", page)[1].split()
    return files, python(QUESTIONS, *command, environment="spark", cwd=folder, timeout=600)


@pytest.fixture(name="files")
def files_fixture():
    return answers()[0]


@pytest.fixture(name="fleet")
def fleet_fixture():
    return answers()[1]


def by_name(files, metrics):
    table = mobj_json("report", *files, "--by=Function", "--metrics", metrics, "--limit=0")
    rows = collections.defaultdict(list)
    for row in table["rows"]:
        rows[row["labels"][0]].append(row)
    return rows


def test_the_report_is_that_of_mobj_though_a_worker_is_killed(files, fleet):
    assert files[0].with_name("killed").exists()
    expected = by_name(files, METRICS)
    assert {row["Function"] for row in fleet["report"]} == set(expected)
    for row in fleet["report"]:
        namesakes = expected[row["Function"]]
        assert row["cpu"] == sum(one["cpu"] for one in namesakes)
        assert row["longest"] == max(one["longest"] for one in namesakes)
        if len(namesakes) == 1:
            for metric in METRICS.split(","):
                assert row[metric] == pytest.approx(namesakes[0][metric], rel=1e-12), metric
    costs = [row["cpu"] for row in fleet["report"]]
    assert costs == sorted(costs, reverse=True)


def test_the_manuals_command_prints_the_costliest_rows(files, fleet):
    first, = by_name(files, "cpu,threads")[fleet["report"][0]["Function"]]
    assert next(csv.DictReader(fleet["printed"].splitlines())) == {
        "Function": first["labels"][0], "cpu": str(first["cpu"]), "threads": str(first["threads"])}


def test_damaged_files_are_reported_and_the_rest_go_on(fleet):
    assert sorted(Path(path).name for path in fleet["damaged"]) == ["damaged.mobj", "missing.mobj"]
    assert any("2 of 202 files are left out" in warning for warning in fleet["warned"])
    assert fleet["status"] == 1


def test_findings_are_ranked_by_their_mean_share_and_name_their_hosts(files, fleet):
    expected = collections.Counter()
    for file, part in ((files[0], 0.25), (files[1], 0.75)):
        for finding in mobj_json("diagnose", file, "--limit=0")["findings"]:
            expected[finding["kind"], finding["object"]] += part * finding["share"]
    found = [row for row in fleet["findings"] if row["kind"] != "unjudged"]
    assert found and fleet["findings"][:len(found)] == sorted(found, key=lambda row: -row["share"])
    assert {(row["kind"], row["object"]): row["share"] for row in found} == pytest.approx(expected)
    host = mobj_json("info", files[0])["experiments"][0]["host"]
    assert all(row["hosts"] == [host] and row["experiments"] in (50, 150, 200) for row in found)


def test_events_keep_kernel_addresses(files, fleet):
    event, = fleet["events"]
    assert Path(event.pop("file")).name == "kernel.mobj"
    assert event == {"host": None, "VADDR": HIGH, "IS_STORE": True, "Odd": 1, "cost_samples": 1}
    assert fleet["samples"] == mobj_json("info", files[0])["samples"] + 2


def test_what_cannot_be_merged_is_refused(fleet):
    units, cpus, name = fleet["refusals"]
    assert "different units" in units and "cannot be merged" in cpus and "Function" in name
