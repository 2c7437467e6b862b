"""Images, samplers, structs, loops and other things that real kernels are given."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clperf.manifests import arrays, declarations, expressions, loading
from support import ROOT, measured, perf

pytestmark = pytest.mark.usefixtures("on_cpu")


def manifest(kernel, text, *args):
    Path("k.cl").write_text(kernel)
    listed = "".join(f"  {{ {arg} }},\n" for arg in args)
    Path("k.toml").write_text(f'source = "k.cl"\nkernel = "k"\nargs = [\n{listed}]\n{text}')
    return "k.toml"


def test_every_kind_of_image_holds_its_pixels_in_order():
    places = {
        "image1d": ("x", "[4]"),
        "image1d_buffer": ("x", "[4]"),
        "image1d_array": ("(int2)(x, 2)", "[3, 4]"),
        "image2d": ("(int2)(x, 2)", "[3, 4]"),
        "image2d_array": ("(int4)(x, 2, 1, 0)", "[2, 3, 4]"),
        "image3d": ("(int4)(x, 2, 1, 0)", "[2, 3, 4]"),
    }
    parameters = ", ".join(f"read_only {kind}_t {kind}" for kind in places)
    reads = "".join(
        f"y[4 * {i} + x] = read_imagef({kind}, {at}).y;"
        for i, (kind, (at, _)) in enumerate(places.items())
    )
    firsts = np.array([0, 0, 8, 8, 20, 20])[:, None]
    np.save("y.npy", 4.0 * (firsts + np.arange(4)) + 1)
    path = manifest(
        f"kernel void k({parameters}, global float* y) {{ int x = get_global_id(0); {reads} }}",
        "sizes = [4]\nglobal = 4",
        *(
            f'name = "{k}", image = "{k}", shape = {shape}, init = "iota"'
            for k, (_, shape) in places.items()
        ),
        'name = "y", buffer = "float", count = 24, expect = "y.npy"',
    )
    assert measured(path)[0]["checked"] == "host"


def test_a_png_goes_through_a_sampler_and_a_wrong_image_leaves_a_picture():
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (5, 7, 3), np.uint8)).save("in.png")
    kernel = """kernel void k(read_only image2d_t a, write_only image2d_t b, sampler_t s) {
      int2 at = (int2)(get_global_id(0), get_global_id(1));
      float2 next = (convert_float2(at) + (float2)(1.5f, 0.5f)) / (float2)(7, 5);
      write_imagef(b, at, read_imagef(a, s, next) + FAULT * (at.x == 3 && at.y == 2));
    }"""
    image = 'image = "image2d", shape = [5, 7], channel = "CL_UNORM_INT8"'
    path = manifest(
        kernel,
        "sizes = [1]\nglobal = [7, 5]\n[defines]\nFAULT = [0, -1]",
        f'name = "a", {image}, init = "in.png"',
        f'name = "b", {image}, expect = "roll(a, -1, 1)"',
        'name = "s", sampler = "repeat", normalized = true',
    )
    wrong, right = sorted(measured(path, code=3), key=lambda result: result["outcome"] == "ok")
    assert right["outcome"] == "ok"
    picture = np.asarray(Image.open(re.search(r"(\S+\.png) shows", wrong["message"])[1]))
    assert np.argwhere(picture[:, -7:, 0]).tolist() == [[2, 3]]


STRUCTS = """typedef enum { PLAIN, TWICE = 2 } Mode;
typedef float real;
struct Inner { char tag; float3 v; };
typedef struct { uchar flag; struct Inner inner[2]; short pair[2]; double last; } Outer;
"""


def test_a_struct_is_laid_out_as_opencl_lays_it_out():
    struct = declarations.meaning_of("Outer", STRUCTS, "").struct
    assert struct.bytes == 96
    assert [(f.path, f.scalar, f.offset, f.lanes) for f in struct.fields] == [
        ("flag", "uchar", 0, 1),
        ("inner[0].tag", "char", 16, 1),
        ("inner[0].v", "float", 32, 3),
        ("inner[1].tag", "char", 48, 1),
        ("inner[1].v", "float", 64, 3),
        ("pair", "short", 80, 2),
        ("last", "double", 88, 1),
    ]
    assert declarations.meaning_of("Absent", STRUCTS, "") is None


def test_structs_enums_and_typedefs_reach_the_kernel():
    kernel = """kernel void k(global const Outer* x, Outer one, Mode mode, global real* y) {
      size_t i = get_global_id(0);
      y[i] = mode * (x[i].inner[1].v.z + x[i].flag + one.pair[1] + one.inner[0].v.y + one.last);
    }"""
    value = "flag = 0, inner = { tag = 0, v = [1, 20, 3] }, pair = [4, 300], last = 4000"
    args = [
        'name = "x", buffer = "Outer", count = "n", init = { inner.v = [0, 0, "i"] }',
        f'name = "one", scalar = "Outer", value = {{ {value} }}',
        'name = "mode", scalar = "Mode", value = "TWICE"',
        'name = "y", buffer = "real", count = "n", expect = "2 * (i + 4320)"',
    ]
    top = 'sizes = [64]\nglobal = "n"'
    assert measured(manifest(STRUCTS + kernel, top, *args))[0]["case"] == "k/tuned/float/64"
    for old, new, said in [
        ("last = ", "lost = ", 'no field "lost"'),
        ("flag = 0, ", "", "lacks the field flag"),
    ]:
        path = manifest(STRUCTS + kernel, top, *(arg.replace(old, new) for arg in args))
        assert said in perf("run", path, code=2).stderr


@pytest.mark.parametrize("passes", [3, 4])
def test_loops_count_swap_and_shift(passes):
    kernel = """kernel void k(global const int* a, global int* b, int digit) {
      b[get_global_id(0)] = 10 * a[get_global_id(0)] + digit;
    }"""
    digits = int("".join(str(k + 1) for k in range(passes)))
    path = manifest(
        kernel,
        f'sizes = [8]\nglobal = "n - 2"\noffset = 2\nrepeat = {passes}\n'
        'index = "t"\nswap = ["a", "b"]',
        'name = "a", buffer = "int", count = "n", init = "zeros"',
        f'name = "b", buffer = "int", count = "n", init = "zeros", expect = "{digits} * (i >= 2)"',
        'name = "digit", scalar = "int", value = "t + 1"',
    )
    assert measured(path)[0]["outcome"] == "ok"


def test_loops_nest_and_their_counters_size_the_launches():
    path = manifest(
        "kernel void k(global int* y) { y[get_global_id(0)] += 1; }",
        'sizes = [3]\n[[steps]]\nrepeat = "n"\nindex = "p"\n'
        '[[steps.steps]]\nrepeat = "p"\nindex = "q"\nglobal = "q + 1"',
        'name = "y", buffer = "int", count = "n", init = "zeros", expect = "max(3 - 2 * i, 0)"',
    )
    assert measured(path)[0]["outcome"] == "ok"


def test_odd_bytes_parts_null_pointers_keywords_and_latin1():
    path = manifest(
        "",
        'sizes = [1001]\nglobal = "n"\n[[steps]]\nargs = ["part", "none", "lambda", "y"]',
        'name = "in", buffer = "uchar", count = "n + 1024", init = "random"',
        'name = "part", buffer = "uchar", count = "n", within = "in", start = 1024',
        'name = "none", buffer = "int", count = 0',
        'name = "lambda", scalar = "uchar", value = 7',
        'name = "y", buffer = "uchar", count = "n", expect = "in[1024:] + lambda"',
    )
    kernel = """/* \xb5m */ kernel void k(global const uchar* x, global int* none,
    uchar add, global uchar* y) {
      size_t i = get_global_id(0);
      if (!none && i < LIMIT) y[i] = x[i] + add;
    }"""
    Path("k.cl").write_bytes(kernel.replace("LIMIT", "1001").encode("latin-1"))
    assert measured(path)[0]["outcome"] == "ok"
    Path("k.cl").write_bytes(kernel.replace("LIMIT", "1000").encode("latin-1"))
    assert "y[1000]" in measured(path, code=3)[0]["message"]


def test_a_quoted_folder_and_results_that_underflow():
    Path("my headers").mkdir()
    Path("my headers/tiny.h").write_text("#define TINY 1e-25f")
    path = manifest(
        '#include "tiny.h"\n'
        "kernel void k(global float* y, float x) { y[get_global_id(0)] = x * TINY; }",
        """sizes = [4]\nglobal = "n"\noptions = '-I"my headers"'""",
        'name = "y", buffer = "float", count = "n", expect = "x * 1e-25"',
        'name = "x", scalar = "float", value = 1e-25',
    )
    assert measured(path)[0]["outcome"] == "ok"


def test_a_formula_gives_the_same_in_blocks(monkeypatch):
    path = manifest(
        "",
        "global = 1",
        'name = "y", buffer = "float2", shape = [9, 5], '
        'init = "random + 10 * row + i * column", output = true',
    )
    (arg,) = loading.load(Path(path)).args

    def contents():
        file = arrays.Arrays(Path(), {}, {"y": (9, 5)}, 1, 1).initial(arg)
        return Path(file.path).read_bytes()

    whole = contents()
    monkeypatch.setattr(arrays, "BLOCK", 20)
    assert contents() == whole


def test_a_product_of_doubles_goes_to_blas_in_parts(monkeypatch):
    monkeypatch.setattr(expressions, "BLAS_TERMS", 30)
    a = np.arange(25, dtype=np.longdouble).reshape(5, 5)
    product = expressions.evaluate("a @ a", {"a": a})
    assert product.dtype == np.float64
    assert (product == a @ a).all()


@pytest.mark.parametrize("example", ["filter", "jacobi", "nbody"])
def test_the_examples_have_outputs_that_check_something(example):
    shutil.copytree(ROOT / "examples" / example, example)
    (result,) = measured(f"{example}/{example}.toml")
    assert [output["blank"] for output in result["outputs"]] == [""]
