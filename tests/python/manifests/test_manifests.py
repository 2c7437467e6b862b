"""A kernel and a manifest, wherever a workload stands."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from fake_project import git
from support import (
    ROOT,
    SCALE_KERNEL,
    SCALE_MANIFEST,
    measured,
    perf,
    read_json,
    run,
    scale,
    verdicts,
)

pytestmark = pytest.mark.usefixtures("on_cpu")

SLOW = ("y[i] = ", "for (int k = 0; k < 200; ++k) ((volatile global const float*)x)[i];\n y[i] = ")


def manifest(kernel, text):
    Path("k.cl").write_text(kernel)
    Path("k.toml").write_text(f'source = "k.cl"\nkernel = "k"\n{text}')
    return "k.toml"


def test_the_example_of_the_interface_runs():
    (result,) = measured(scale())
    assert (result["case"], result["bytes"]) == ("scale/tuned/float/4096", 8 * 4096)
    assert result["verified"]
    assert result["device_samples_ns"]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("2 * x[i]", "2.001f * x[i]"), r"y\[0\]: got \S+, expected \S+ \+- "),
        (("i < count", "i < count - 1"), r"y\[4095\]: got -?nan.*not written"),
        (("y[i] = ", "y[i + 1] = y[i] = "), "y holds 4096 of float, and index 4096 was written"),
        (("y[i] = ", "y[-3] = y[i] = "), "index -3 was written"),
        (("y[i] = ", "y[count] *= 2; y[i] = "), "index 4096 was written"),
        (("2 * x[i]", "2 * x[i] + 0 * x[i + 1]"), r"y\[4095\].*outside a buffer"),
        (("x[i];", "x[i]; ((global float*)x)[7] *= -1.5f;"), r"x\[7\] is an input"),
    ],
)
def test_a_wrong_kernel_is_wrong(edit, said):
    (result,) = measured(scale(kernel=edit), code=3)
    assert re.search(said, result["message"])
    assert "min_ns" not in result


@pytest.mark.parametrize("compiler", ["", "ignores-line-directives"])
def test_a_compile_error_has_the_users_file_and_line(faults, compiler):
    faults(compiler)
    Path("lib").mkdir()
    Path("lib/helper.h").write_text(
        '#pragma once\n/* #include "absent.h" */\nint f() { return oops; }'
    )
    includes = '#include "helper.h"\n#include <helper.h>\nkernel'
    path = scale(kernel=("kernel", includes), manifest=("sizes", 'include = "lib"\nsizes'))
    assert re.search(r"lib/helper.h:3:.*oops", measured(path, code=4)[0]["message"])
    Path("lib/helper.h").write_text("#pragma once\nint f() { return 1; }\n")
    Path("scale.cl").write_text(Path("scale.cl").read_text().replace("2 * x", "oops * x"))
    assert re.search(r"scale.cl:5:.*oops", measured(path, code=4)[0]["message"])


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("expect", "expcet"), 'argument "y": unknown key "expcet"; did you mean "expect"'),
        (("global", "globl"), 'did you mean "global"'),
        (('expect = "2 * x"', ""), "verify = false"),
        (("2 * x", "2 * z"), "z has no value"),
        (("ROUNDS", "verify"), '"verify" has slipped into [defines]'),
        (('"uint"', '"float"'), 'argument "count" is scalar = "float", but parameter 3'),
        (('"uint"', '"size_t"'), '"size_t" is not one of'),
        (
            ('"float"\ncount = "n"\ninit', '"int"\ncount = "n"\ninit'),
            'argument "x" is buffer = "int"',
        ),
        (
            ('value = "n"', 'value = "n"\n[[args]]\nname = "z"\nscalar = "int"\nvalue = 1'),
            "takes 3",
        ),
        (('value = "n"', 'value = "-1"'), "-1 does not fit in uint"),
        (('global = "n"', 'global = "n"\nlocal = 48'), "no multiple of local"),
        (('global = "n"', 'global = "n"\nlocal = [4, 4]'), "as many dimensions"),
        (('"random"', '"absent.npy"'), "absent.npy"),
        (('"scale.cl"', '"absent.cl"'), "absent.cl"),
        (('name = "scale"', 'name = "../up"'), 'name is "../up"'),
        (("[defines]", "<<<<<<< HEAD\n[defines]"), "merge conflict"),
        (("[defines]", "items = " + "[" * 5000 + "]" * 5000 + "\n[defines]"), "nests too deeply"),
        (("[defines]", "#" * 2**20 + "\n[defines]"), "over the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_is_named(edit, said):
    assert said in perf("run", scale(manifest=edit), code=2).stderr


def test_arguments_in_the_wrong_order_are_named():
    path = scale(kernel=("const float* x, global float* y", "float* y, global const float* x"))
    assert '"x" is number 1 in the manifest, and 2 in scale(' in perf("run", path, code=2).stderr


def test_a_misspelt_kernel_lists_those_there_are():
    path = scale(manifest=('kernel = "scale"', 'kernel = "scal"'))
    assert measured(path, code=4)[0]["message"].endswith("the source has: scale")


def test_a_manifest_as_people_have_it():
    folder = Path("mes données")
    folder.mkdir()
    messy = SCALE_MANIFEST.replace("buffer =", "Buffer  =").replace('"float"', '" FLOAT "')
    messy = messy.replace('"random"', '"Random "').replace("[[args]]", "[[Args]]")
    for name, text in (("Scale.TOML", messy), ("scale.cl", SCALE_KERNEL)):
        (folder / name).write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert measured(folder / "Scale.TOML")[0]["outcome"] == "ok"


def test_every_scalar_type_and_vector_width():
    types = ["char", "uchar2", "short3", "ushort4", "int8", "uint16", "long", "ulong2"]
    types += ["float3", "double4"]
    parameters = ", ".join(f"global {t}* {t}_data, {t} {t}_step" for t in types)
    body = "".join(f"{t}_data[i] += {t}_step;" for t in types)
    kernel = f"""kernel void k({parameters}, global half* h) {{
      size_t i = get_global_id(0); {body} vstore_half(3 * vload_half(i, h), i, h); }}"""
    steps = {"short3": "[1, -2, 3]", "float3": "[0.1, 0.2, 0.3]"}
    args = "".join(
        f'{{name = "{t}_data", buffer = "{t}", count = "n", init = "random", '
        f'expect = "{t}_data + {t}_step"}},\n'
        f'{{name = "{t}_step", scalar = "{t}", value = {steps.get(t, 100)}}},\n'
        for t in types
    ).replace('"int8", count = "n", init = "random"', '"int8", count = "n", init = "iota"')
    args += '{name = "h", buffer = "half", count = "n", init = "random", expect = "3 * h"}'
    path = manifest(kernel, f'sizes = 301\nglobal = "n"\nargs = [{args}]')
    measured(path)
    Path("k.cl").write_text(kernel.replace("+= short3_step", "+= short3_step.xyy"))
    assert measured(path, code=3)[0]["message"].startswith("short3_data[0].s2: got")


def test_three_dimensions_options_local_memory_and_npy_files():
    kernel = """kernel void k(global const int* x, global int* y, local int* held) {
      size_t n = get_global_size(0);
      size_t i = (get_global_id(2) * n + get_global_id(1)) * n + get_global_id(0);
      held[get_local_id(0)] = x[i];
      barrier(CLK_LOCAL_MEM_FENCE);
      y[i] = GAIN * held[1 - get_local_id(0)]; }"""
    for n in (2, 4):
        x = np.arange(n**3).reshape(n, n, n)
        np.save(f"x{n}.npy", np.asfortranarray(x.astype(">i2")))
        np.save(f"y{n}.npy", 7 * x.reshape(-1, 2)[:, ::-1].ravel())
    path = manifest(
        kernel,
        """sizes = "2..4"
        options = "-DGAIN=7"
        global = ["n", "n", "n"]
        local = [2, 1, 1]
        args = [{name = "x", buffer = "int", shape = ["n", "n", "n"], init = "x{n}.npy"},
                {name = "y", buffer = "int", count = "n^3", expect = "y{n}.npy"},
                {name = "held", local = "int", count = 2}]""",
    )
    perf("baseline", "record", path, "--processes", 2)
    assert len(list(Path("cache/references").glob("*/data0/*.npy"))) == 4
    np.save("y4.npy", np.zeros(5))
    assert "y4.npy: it has the shape (5,)" in perf("run", path, code=2).stderr


def test_tolerances_are_the_manifests():
    off = ("2 * x[i]", "2.001f * x[i]")
    measured(scale(kernel=off, manifest=("expect", "rtol = 1e-3\nexpect")))
    measured(scale(kernel=off, manifest=("sizes", 'atol = "n / 4e6"\nsizes')))
    measured(scale(kernel=off, manifest=("expect", "rtol = 1e-4\nexpect")), code=3)


def test_an_error_in_a_reference_has_its_line():
    Path("ref.py").write_text("def twice(x, ROUNDS):\n    return x / nonsense\n")
    path = scale(manifest=('expect = "2 * x"', 'reference = "ref.py:twice"'))
    assert "ref.py, line 2: NameError" in perf("run", path, code=2).stderr


@pytest.mark.parametrize("size", ["2^40", str(2**64 - 1)])
def test_a_size_that_cannot_fit_is_skipped(size):
    assert "does not fit" in measured(scale(), "--sizes", size, code=77)[0]["message"]


def test_without_verification_every_output_says_so():
    path = scale(kernel=("2 * x", "3 * x"), manifest=("sizes", "verify = false\nsizes"))
    outputs = [perf("run", path, "--csv", "r.csv", "--json", "r.json", "--plot", "r.svg").stdout]
    outputs += [perf("baseline", "record", path, "--processes", 2).stderr]
    outputs += [perf("baseline", "show", path).stdout]
    reports = ["--json", "v.json", "--markdown", "v.md", "--junit", "v.xml", "--save"]
    outputs += [perf("check", path, "--threshold", "900%", *reports).stdout]
    perf("report", "-o", "site")
    outputs += [perf("history", "scale").stdout]
    outputs += [Path("site/index.html").read_text()]
    names = ["r.csv", "r.json", "r.svg", "v.json", "v.md", "v.xml"]
    assert all("unverified" in text for text in outputs + [Path(n).read_text() for n in names])
    assert read_json("v.json")["verdicts"][0]["verified"] is False


def test_a_baseline_keeps_the_sources_and_can_get_them_back_from_git():
    git("init")
    path = scale()
    git("add", "scale.cl", "scale.toml")
    git("commit", "-m", "Scale")
    perf("baseline", "record", path, "--processes", 3)
    scale(kernel=SLOW)
    shutil.rmtree("cache/references")
    assert "rebuilt" in perf("baseline", "rebuild", path).stdout
    (verdict,) = verdicts("check", path, code=1)
    assert (verdict["verdict"], verdict["method"]) == ("slower", "lockstep")
    run(*shlex.split(verdict["reproduce"]), code=1, cwd="/")
    assert verdicts("compare", "HEAD", ".", path, code=1)[0]["verdict"] == "slower"


def test_two_manifests_are_compared_whatever_their_names():
    Path("old").mkdir()
    old = scale(kernel=SLOW, manifest=('name = "scale"', 'name = "before"'), folder="old")
    (verdict,) = verdicts("compare", old, scale())
    assert (verdict["case"], verdict["verdict"]) == ("scale/tuned/float/4096", "faster")


def test_tune_keeps_the_fastest_candidate_that_is_right():
    loop = SLOW[1].replace("200", "(WASTE == 7 ? 0 : WASTE)") + "(WASTE == 7) + "
    path = scale(
        kernel=(SLOW[0], loop), manifest=("[defines]", "[tune]\nWASTE = [200, 7, 0]\n[defines]")
    )
    assert "rejected WASTE=7: wrong" in perf("tune", path).stdout
    (result,) = measured(path)
    assert result["tuning"] == {"WASTE": 0}
    assert Path(result["tuning_source"]).exists()


class TestExamples:
    def test_the_matrix_product_is_tuned_and_right(self):
        shutil.copytree(ROOT / "examples/matmul", "matmul")
        perf("tune", "matmul/matmul.toml", "--sizes", 50, "--threshold", "20%")
        results = measured("matmul/matmul.toml")
        assert all(result["tuning_source"].startswith("tuning/") for result in results)

    def test_the_stencil_has_a_case_for_each_radius(self):
        results = measured(ROOT / "examples/stencil/stencil.toml")
        assert [result["params"] for result in results] == [{"RADIUS": "1"}, {"RADIUS": "2"}]
