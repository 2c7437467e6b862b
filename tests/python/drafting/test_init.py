"""`init` asks the compiler, and tries its draft."""

import shutil
import tomllib
from pathlib import Path

import pytest

from clperf.drafting.draft import Extent
from support import ROOT, measured, perf

pytestmark = pytest.mark.usefixtures("on_cpu")


def drafted(source, *words, code=0):
    Path("k.cl").write_text(source)
    said = perf("init", "k.cl", *words, code=code)
    manifest = tomllib.loads(Path("k.toml").read_text()) if Path("k.toml").exists() else {}
    return manifest | {arg["name"]: arg for arg in manifest.get("args", [])}, said


def test_the_readmes_path():
    shutil.copy(ROOT / "examples/scale/scale.cl", ".")
    perf("init", "scale.cl")
    assert {result["checked"] for result in measured("scale.toml")} == {"none"}
    drafted = Path("scale.toml").read_text()
    Path("scale.toml").write_text(drafted.replace('# expect = "..."', 'expect = "factor * x"'))
    assert [result["outcome"] for result in measured("scale.toml")] == ["ok", "ok"]
    assert "--force" in perf("init", "scale.cl", code=2).stderr


def test_reads_a_signature_as_people_write_it():
    Path("two.cl").write_text("""typedef unsigned int word;
    // kernel void commented(int a) {}
    kernel void other() {}
    __kernel __attribute__((reqd_work_group_size(8, 8, 1))) void
    blend(__global word *restrict data, __constant float4* weights, __local word* held,
        const unsigned int width) {
      data[get_global_id(1) * width + get_global_id(0)] += STEP;
    }""")
    assert "other, blend" in perf("init", "two.cl", code=2).stderr
    perf("init", "two.cl", "--kernel", "blend")
    drafted = Path("blend.toml").read_text()
    Path("blend.toml").write_text(drafted.replace('# expect = "..."', 'expect = "data + STEP"'))
    assert measured("blend.toml", "--sizes", 16)[0]["case"] == "blend/tuned/uint/16"


def test_a_buffer_that_a_helper_writes_may_be_the_output():
    Path("k.cl").write_text("""void put(float value, global float* to) { *to = value; }
    kernel void k(global float* x, global float* y) {
      const size_t i = get_global_id(0);
      put(3 * x[i], y + i);
    }""")
    perf("init", "k.cl")
    drafted = Path("k.toml").read_text()
    Path("k.toml").write_text(drafted.replace('# expect = "..."', 'expect = "3 * x"'))
    assert measured("k.toml", "--sizes", 16)[0]["outcome"] == "ok"


def test_it_finds_extents_an_offset_and_what_is_written():
    draft, _ = drafted("""#define ENTRY(name) void kernel name(global float* x, \\
      global float* y, global int* sum)
    ENTRY(k) {
      size_t i = get_global_id(0);
      y[i] = x[i - 1] + x[3 * i];
      sum[i] += i;
    }""")
    assert draft["offset"] == 1
    assert draft["x"] == {"name": "x", "buffer": "float", "count": "4 * n", "init": "random"}
    assert draft["y"]["output"]
    assert draft["sum"].keys() >= {"init", "output"}
    assert all(not o["blank"] for result in measured("k.toml") for o in result["outputs"])


def test_images_structs_and_macros():
    Path("lib").mkdir()
    Path("lib/s.h").write_text("typedef struct { T gain; int shift[2]; } S;")
    source = """#include "s.h"
    kernel void k(read_only image2d_t a, write_only image2d_t b, sampler_t s, S settings) {
      int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imagef(b, at, settings.gain * GIVEN / ABSENT * convert_float4(read_imageui(a, s, at)));
    }"""
    assert "s.h with -I" in drafted(source, code=2)[1].stderr
    draft, said = drafted(source, "-I", "lib", "-DGIVEN=2")
    assert "T=float, ABSENT=16" in said.stdout
    assert draft["defines"] == {"GIVEN": 2, "T": "float", "ABSENT": 16}
    assert (draft["a"]["channel"], draft["b"]["channel"]) == ("unsigned_int32", "float")
    assert draft["settings"]["value"].keys() == {"gain", "shift"}
    assert "init" not in draft["b"]


def test_a_slip_is_not_taken_for_a_macro():
    _, said = drafted("kernel void k(global int* y) { *y = oops; }", code=2)
    assert "nothing defines oops" in said.stderr


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("for (;;) *(volatile global int*)y = 1", "did not end"),
        ("*(volatile global int*)8 = *y", "SIGSEGV"),
        ("y[get_global_id(0)] = x[0] < x[0]", "y is constant"),
    ],
)
def test_a_kernel_that_no_guess_suits_gets_a_draft_and_advice(body, said, request):
    if said == "did not end":
        request.getfixturevalue("impatient")
    draft, run = drafted(f"kernel void k(global int* y, global const int* x) {{ {body}; }}", code=4)
    assert said in run.stdout
    assert "; edit " in run.stdout
    assert draft["y"]["output"]


@pytest.mark.parametrize(
    ("elements", "text"), [(65, "2 * n"), (300, "8 * n"), (3000, "n^2"), (4097, "2 * n^2")]
)
def test_an_extent_grows_to_a_formula(elements, text):
    assert Extent(1, 1).grown_to(elements, 64).text == text


def test_a_switch_that_the_source_asks_for_is_turned_on():
    draft, _ = drafted("""#if defined(SINGLE)
    typedef float number;
    #else
    #error choose a precision
    #endif
    kernel void k(global number* y) { y[get_global_id(0)] = get_global_id(0); }""")
    assert draft["defines"] == {"SINGLE": 1}


def test_follows_an_include_of_a_macro_and_gives_other_values_for_a_guess():
    Path("parts").mkdir()
    Path("parts/body.h").write_text("y[get_global_id(0)] = x[get_global_id(0) + offset];")
    source = "kernel void k(global const float* x, global float* y, int offset) {\n#include BODY\n}"
    manifest, _ = drafted(source, "-I", "parts", "-D", 'BODY="body.h"')
    assert manifest["offset"]["value"] == 0 and 2 in manifest["offset"]["also"]


def test_a_scalar_also_gets_the_values_that_the_kernel_tests_it_for():
    manifest, _ = drafted("""#define WRAP 7
    kernel void k(global const float* x, global float* y, int negated, int border, int gain) {
      const int i = get_global_id(0);
      y[i] = (negated ? -x[i] : x[i]) * gain + (border == WRAP);
    }""")
    also = {name: manifest[name]["also"] for name in ("negated", "border", "gain")}
    assert 0 in also["negated"] and 7 in also["border"] and not {0, 7} & {*also["gain"]}


def test_a_draft_reaches_odd_values_null_pointers_and_a_second_stride():
    manifest, _ = drafted("""
    kernel void k(global const float* x, global const float* mask, global float* y, int count) {
      const int step = get_global_size(0);
      for (int i = get_global_id(0); i < count; i += step)
        y[i] = (mask ? mask[i] : x[i]) + (count & 1);
    }""")
    assert (manifest["count"]["also"], manifest["mask"]["also"]) == ([3, "2 * n"], ["null"])
    assert "also" not in manifest["x"]
