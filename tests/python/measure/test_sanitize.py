"""`sanitize`, and with it Oclgrind as a second driver."""

import re

import pytest

from support import ROOT, edited_kernel, perf, scale


@pytest.mark.parametrize(
    ("edit", "kind"),
    [
        (("y[i] = ", "y[i / 2] = "), "data race"),
        (("2 * x[i]", "2 * x[i + 1]"), "read out of bounds"),
        (("y[i] = ", "y[i + 1] = "), "write out of bounds"),
        (("y[i] = ", "y[i] += "), "uninitialised value"),
    ],
)
def test_a_fault_is_reported_with_its_source_line(edit, kind):
    out = perf("sanitize", scale(kernel=edit), code=3).stdout
    assert f"{kind} in kernel scale" in out
    assert re.search(rf"scale.cl:3: .*{re.escape(edit[1])}", out)


def test_the_examples_are_clean():
    manifests = ROOT.glob("examples/*/*.toml")
    assert perf("sanitize", *manifests, "--sizes", 12).stdout.count(": clean") == 6


def test_the_built_in_kernels_are_clean():
    out = perf("sanitize", "array", "bandwidth", "qmc", "saxpy", "scan").stdout
    assert out.count(": clean") == len(out.splitlines()) > 12
    perf("sanitize", "bandwidth", "reduce", "--variant", "layout,generic")


def test_a_missing_barrier_in_a_built_in_kernel_is_found():
    folder = edited_kernel("reduce_groups.cl", "    sync_group();\n    if (id <", "    if (id <")
    out = perf("sanitize", "reduce", "--set", "op=sum", "--kernel-dir", folder, code=3).stdout
    assert re.search(r"race in kernel reduce(.*\n)+.*reduce_groups.cl:\d+: exchange\[id\] =", out)


def test_a_divergent_barrier_is_found_beside_more_local_memory_than_oclgrind_has_by_default():
    added = "local float big[16000]; big[i % 16000] = 0; if (i % 2) barrier(CLK_LOCAL_MEM_FENCE);"
    path = scale(("  if (i <", f"{added}\n  if (i <"), ("[defines]", "local = 8\n[defines]"))
    out = perf("sanitize", path, code=3).stdout
    assert "divergent barrier in kernel scale" in out
