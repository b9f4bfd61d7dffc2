"""rc files, machine models, `mobj eval`, `mobj objects`, and the language's limits."""
import os
import resource
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, mobj, mobj_json, shared

CLEAN = """\
# Banks and lines
en_desc on
mobj_define Bank (PADDR & 0xc0) >> 6 "a bank"  # Sun's own
mobj_define Line64 "VADDR > 255 ? VADDR >> 6 : -1" "line #1" "the long text"
indxobj_define Pair (PID*1000)+THRID
"""


def objects(*arguments, **options):
    listed = mobj_json("objects", *arguments, **options)["objects"]
    return {entry["name"]: entry for entry in listed}


def value(*arguments, **options):
    return mobj("eval", *arguments, **options).stdout.strip()


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def test_eval():
    assert value("(PADDR&0xc0)>>6", "paddr=0x12380") == "2"
    assert value("Seconds", "TSTAMP=2.5s") == "2"
    assert value("-1") == str(2**64 - 1)
    assert value("VA_Line") == "<Unknown>"
    assert "did you mean VADDR" in mobj("eval", "1", "VADR=1", status=2).stderr
    assert "in quotes" in mobj("eval", "1", "+", "2", status=2).stderr
    assert "parentheses" in mobj("eval", "VADDR&63==0").stderr


@pytest.mark.parametrize("content", [
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    CLEAN.replace(" ", "\t").rstrip(),
    CLEAN.replace(" ", "\u00a0"),
    CLEAN.replace(' "', " \u201c").replace('"', "\u201d"),
    CLEAN.replace(' "', " \u201c").replace('"', "\u201d").replace(" ", "\u00a0").encode("cp1252"),
    CLEAN.replace('"', "'"),
    CLEAN.replace(" >> ", " \\ \r\n    >> ").replace("THRID", "THR\\\nID"),
    CLEAN.replace("mobj_define", "  MOBJ_Define").replace(" on", " ON"),
    CLEAN.replace("lines\n", "lines \\\n"),
    CLEAN.encode("utf-16"),
    CLEAN.encode("utf-16-be"),
    CLEAN.encode("utf-16-le"),
    CLEAN.encode("utf-32"),
    # So much English that a detector of encodings would rather take it for Latin-1.
    "# the lines that are in the first of the banks\n" * 9 + CLEAN.replace(" >> ", "\u00a0>> ", 1),
], ids=range(15))
def test_files_as_people_save_them(content):
    def read(content):
        assert not mobj("objects", "--rc", write("a.rc", content)).stderr
        return [(name, entry["expression"], entry["summary"], entry["description"])
                for name, entry in objects("--rc", "a.rc").items()][-3:]
    assert read(content) == [
        ("Bank", "(PADDR & 0xc0) >> 6", "a bank", ""),
        ("Line64", "VADDR > 255 ? VADDR >> 6 : -1", "line #1", "the long text"),
        ("Pair", "(PID*1000)+THRID", "", "")]


@pytest.mark.parametrize("body", [
    """FNAME("a#b") SOME IN STACK""", """ "FNAME('a#b') SOME IN STACK" """,
    r""" "FNAME(\"a#b\") SOME IN STACK" """, """ "FNAME("a#b") SOME IN STACK" """])
def test_patterns_in_definitions(body):
    entry = objects("--rc", write("a.rc", f"mobj_define In_A {body} 'in a' # note"))["In_A"]
    assert entry["expression"].replace("'", '"') == 'FNAME("a#b") SOME IN STACK'
    assert entry["summary"] == "in a"


def test_order_and_replacement(tmp_path):
    home = tmp_path / "elsewhere"
    home.mkdir()
    write(home / ".er.rc", "mobj_define Core 1\nmobj_define Old Core*100")
    write(".er.rc", "mobj_define core Core*10+2")
    write(home / "mine.ermm", "mobj_define Core Core*10+3")
    arguments = ["--define", "Core Core*10+4", "--machine", "mine",
                 "--rc", write("a.rc", "machinemodel mine")]
    env = {**os.environ, "HOME": str(home)}
    assert value("Core", *arguments, env=env) == "12433"
    assert value("Old", *arguments, env=env) == "100"
    replaced = objects(*arguments, env=env)["Core"]["replaces"]
    assert [entry["origin"] for entry in replaced][1:] == [
        "--define", "./.er.rc:1", f"{home}/.er.rc:1", "built in"]
    assert value("Core", env=env, cwd=home) == "1"


def test_the_key_minus_one_is_unknown():
    line = ["--define", "Line VADDR>255?VADDR>>6:-1"]
    assert value("!KNOWN(Line)", "VADDR=3", *line) == "1"
    assert value("Line", "VADDR=640", *line) == "10"


def test_a_token_wins_over_an_object():
    done = mobj("eval", "Size*100+OBJECT(Size)", "SIZE=8", "--define", "Size SIZE*2")
    assert done.stdout == "816\n" and "OBJECT(Size)" in done.stderr
    assert not mobj("eval", "Size", "--define", "Size (SIZE)").stderr


def test_other_tools_directives_do_nothing():
    write(".er.rc", "scc all\nSCC x\noutfile made\nscript x\nsort e.user\nmobj_define A 1 + 2")
    done = mobj("eval", "A")
    assert done.stdout == "3\n" and not Path("made").exists()
    assert [line.split("'")[1] for line in done.stderr.splitlines()] == [
        "scc", "outfile", "script", "sort"]


@pytest.mark.parametrize("content, message", [
    ("\nmobj_define A 1 + \\\n  PADR", "a.rc:3:3: unknown object or token 'PADR'"),
    ('mobj_define A "1 +"', "a.rc:1:19: expected a value"),
    ("mobj_define A", "expected a value"),
    ("mobj_define A VADDR 6", "expected an operator, or a description"),
    ("mobj_define A A", "unknown object"),
    ("mobj_define 'a b' 1", "a name is"),
    ("mobj_defin A 1", "did you mean mobj_define"),
    ("mobj_define A VADDR\n  >> 6", "a.rc:2:3: expected a directive"),
    ("en_desc maybe", "on, off or =REGEX"),
    ("machinemodel t2", "ultrasparc-t1"),
    (b"\x7fELF\0\0\0", "not text"),
])
def test_errors(content, message):
    assert message in mobj("objects", "--rc", write("a.rc", content), status=2).stderr


@pytest.mark.parametrize("model", ["ultrasparc-t1", "ultrasparc-iv-plus"])
def test_models_agree_with_suns_files(model):
    file = shared(f"rc/{model}.er.rc")
    assert not mobj("objects", "--rc", file).stderr
    names = [name for name, entry in objects("--machine", model).items()
             if model in entry["origin"]]
    digest = "+".join(f"{name}*{2 * i + 1}" for i, name in enumerate(names))
    for bits in (0x5a3c96e1d2b4877b, 0xa5c3691e2d4b7884):
        given = [f"{token}={bits}" for token in ("VADDR", "PADDR", "CPUID", "THRID")]
        assert int(value(digest, *given, "--machine", model)) == int(
            value(digest, *given, "--rc", file))


def test_docs_name_every_token_and_object():
    tokens = mobj_json("objects", "--tokens")["tokens"]
    names = [name for token in tokens for name in [token["name"], *token["constants"]]]
    for page, wanted in ("language.md", names), ("objects.md", objects()):
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in wanted if f"`{name}`" not in text] == []


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


def chain(count, step):
    return "mobj_define A0 VADDR\n" + "".join(
        f"mobj_define A{i + 1} {step.replace('@', f'A{i}')}\n" for i in range(count))


def matching(pattern):
    return f"mobj_define A LEAF IN FNAME('{pattern}')"


TOO_MUCH = {
    "1000 levels": "mobj_define A " + "(" * 1001 + "1" + ")" * 1001,
    "nested too deeply": "mobj_define A " + "~" * 60000 + "1",
    "65536 bytes": "mobj_define A 1" + "+1\\\n" * 40000,
    "4 MiB": "#\n" * (3 << 20),
    "4096 definitions": "mobj_define A 1\n" * 5000,
    "128 characters": "mobj_define " + "A" * 129 + " 1",
    "1000000 operations": chain(64, "@*@+@"),
    "8192 distinct operations": "mobj_define A VADDR" + "*3" * 9000,
    "64 MiB": chain(4000, "@*3"),
    "16 machine models": "machinemodel a\n" * 10,
    "1024 bytes": matching("a" * 1025),
    "1024 characters": matching("((a{200}){200}){200}"),
    "nested past": matching("(" * 33 + "a" + ")" * 33),
    "64 patterns": "mobj_define A 0" + "||LEAF IN FNAME('a')" * 65,
    "4096 comparisons": "mobj_define A (1..4000) ORDERED IN (1..4090)",
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_refusal_past_each_limit(limit):
    done = mobj("objects", "--rc", write("a.ermm", TOO_MUCH[limit]), status=None,
                preexec_fn=cap_resources)
    assert done.returncode in (1, 2) and limit in done.stderr and len(done.stderr) < 1000


def test_up_to_the_limits():
    assert value("(" * 1000 + "1" + ")" * 1000) == "1"
    assert value("1" + "+1" * 30000) == "30001"
    assert value("TID IN (" + ",".join(map(str, range(0, 20000, 2))) + ")", "TID=19998") == "1"
