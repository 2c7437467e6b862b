"""A source with its includes in place means to a preprocessor what its files do."""

from pathlib import Path

import pytest

from clperf.manifests import sources
from support import run

TWICE = '#include "h.h"\n#include "h.h"'
BY_DRIVER = '#if {}\n#define H "a.h"\n#else\n#define H "h.h"\n#endif\n#include H'
AGAIN = '#ifndef SEEN\n#define SEEN\nfirst\n#include "{}"\n#else\nsecond\n#endif'


def expanded(text, headers):
    for name, contents in {"k.cl": text, **headers}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(contents + "\n")
    return sources.expand(Path("k.cl"), Path.cwd(), [Path("inc").absolute()], "")


def words(*arguments):
    return run("cc", "-E", "-P", "-x", "c", *arguments).stdout.split()


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        (TWICE, {"h.h": "#pragma once\nword"}),
        (TWICE, {"h.h": '_Pragma("once")\nword'}),
        (TWICE, {"h.h": "#ifdef _MSC_VER\n#pragma once\n#endif\nword"}),
        (TWICE, {"h.h": '#ifndef G\n#define G\n#pragma once\n#include "h.h"\nword\n#endif'}),
        (f'#if 0\n#include "h.h"\n#endif\n{TWICE}', {"h.h": "#pragma once\nword"}),
        ('#include "h.h"', {"h.h": AGAIN.format("h.h")}),
        ('#include "h.h"', {"h.h": AGAIN.format("a.h"), "a.h": '#include "h.h"'}),
        ('#include <h.h>\n#include "h.h"', {"h.h": "beside", "inc/h.h": "searched"}),
        ('// in C:\\\n#include "h.h"\nword', {"h.h": "hidden"}),
        ('#if __has_include("h.h") && !__has_include("a.h")\nword\n#endif', {"inc/h.h": ""}),
        (BY_DRIVER.format("defined(MINE)"), {"h.h": "word", "a.h": "other"}),
    ],
)
def test_the_preprocessor_makes_the_same_of_both(text, headers):
    Path("alone").mkdir()
    Path("alone/k.cl").write_text(expanded(text, headers))
    assert words("alone/k.cl") == words("k.cl", "-Iinc") != []


@pytest.mark.parametrize(
    "condition",
    ["__OPENCL_VERSION__ >= 120", "defined(cl_khr_fp16)", "defined(__AVX2__) && !__NV_CL_C"],
)
def test_a_header_that_depends_on_the_driver_is_left_to_it(condition):
    assert "#include H" in expanded(BY_DRIVER.format(condition), {"h.h": "one", "a.h": "other"})


def test_a_header_with_an_include_guard_too_is_not_repeated():
    header = "#ifndef G\n#define G\n#pragma once\nword\n#endif"
    assert expanded(TWICE, {"h.h": header}).count("word") == 1
