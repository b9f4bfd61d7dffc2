"""The check of includes, on small trees that break each of its rules."""
import sys

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "tests"))
from check_layers import problems_under  # noqa: E402


@pytest.mark.parametrize("includes, problem", [
    ({"query/a.c": "query/b.h", "query/b.c": "store/c.h"}, None),
    ({"store/a.c": "query/b.h"}, "store may not include from query"),
    ({"query/a.c": "query/b.h", "query/b.c": "query/a.h"}, "a circle of includes"),
    ({"query/x/a.c": "query/y/b.h", "query/y/c.c": "query/x/d.h"}, "query/x/ -> query/y/"),
])
def test_includes_must_point_one_way(folder, includes, problem):
    for source, header in includes.items():
        for name, text in [(source, f'#include "{header}"\n'), (header, "")]:
            (folder / "engine" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "engine" / name).write_text(text)
    problems = "\n".join(problems_under(folder))
    assert problem in problems if problem else not problems
