"""Causes, from the recorded profiles of the workload in scripts/planted."""

from dataclasses import replace

import pytest

from clperf.diagnosis.diagnosis import DossierFile
from clperf.explain import causes, compiler, counts, source
from clperf.explain.shares import Change
from clperf.model.causes import Compiled, Count
from clperf.model.profiles import KernelCode
from clperf.system import documents
from support import FIXTURES

RECORDED = {d.case: d for d in documents.load(DossierFile, FIXTURES / "profiles.json").cases}
SINGLE = ["launches", "transfers", "allocations", "builds", "geometry", "options", "source"]


def found(name, backwards=False):
    each = RECORDED[name]
    if backwards:
        return causes.find(each.new, each.old, Change(1 / each.ratio)).causes
    return causes.find(each.old, each.new, Change(each.ratio)).causes


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("name", [*SINGLE, "waits+comment", "host+comment"])
def test_the_planted_cause_comes_first_and_a_comment_is_none(name, backwards):
    first, *others = found(name, backwards)
    assert first.kind == name.removesuffix("+comment")
    assert 0.5 < first.share <= 1
    assert "source" not in [cause.kind for cause in others]


def test_a_count_is_given_with_both_values():
    first = found("launches")[0]
    assert (first.subject, first.before, first.after) == ("triple", 32, 96)
    assert first.message == "triple is launched 96 times, was 32"


def test_two_causes_share_the_change():
    both = found("launches+host")
    assert {cause.kind for cause in both} == {"launches", "host"}
    assert sum(cause.share for cause in both) <= 1.01


def test_an_option_comes_before_what_the_compiler_made_of_it():
    assert [cause.kind for cause in found("options")] == ["options", "vectorisation"]


@pytest.mark.parametrize(
    ("more", "kind"),
    [
        ("", "source"),
        ("// DEBUG", "source"),
        ("#if DEBUG\n#endif", "options"),
        ('#include "unseen.h"', "options"),
        ("#define JOIN(a, b) a##b", "options"),
    ],
)
def test_a_macro_that_nothing_names_is_no_cause(more, kind):
    each = RECORDED["source"]
    kernel = each.new.profile.kernels["triple"]
    code = kernel.codes[0]
    code = replace(code, options=f"{code.options} -DDEBUG=0", source=f"{code.source}\n{more}")
    profile = replace(each.new.profile, kernels={"triple": replace(kernel, codes=[code])})
    new = replace(each.new, profile=profile)
    assert causes.find(each.old, new, Change(each.ratio)).causes[0].kind == kind


def test_nothing_is_guessed():
    old = RECORDED["source"].old
    findings = causes.find(old, old, Change(2))
    assert (findings.causes, findings.unexplained) == ([], ["triple"])


def test_an_edit_that_left_the_instructions_alone_is_no_cause():
    each = RECORDED["source"]
    new = replace(each.new, assembly=each.old.assembly)
    assert causes.find(each.old, new, Change(each.ratio)).causes == []


def test_a_diff_passes_over_comments_and_spacing_and_follows_includes():
    def lines(text, header):
        return source.program_lines(f'#include "lib/a.h"\n{text}', {"a.h": header, "b.h": text})

    old = lines("x = 1 + 2;", "\n#define A 1")
    assert source.difference(old, lines("/* sum */ x = 1\n  +2;", "#define A 1 // one")) == []
    changed = source.difference(old, lines("x = 1 + 2;", "\n#define A 2"))
    assert changed == ["- a.h:2: #define A 1", "+ a.h:2: #define A 2"]


def test_a_renaming_does_not_crowd_out_the_edit_but_is_still_shown():
    def program(name, steps):
        return source.lines_of("".join(f"{name}[{i}] = 0;\n" for i in range(20)) + f"run({steps});")

    changed = source.difference(program("a", 1), program("grid", 50))
    assert changed[:4] == [
        "- line 21: run(1);",
        "+ line 21: run(50);",
        "- line 1: a[0] = 0;",
        "+ line 1: grid[0] = 0;",
    ]
    widened = source.difference(source.lines_of("float x;"), source.lines_of("double x;"))
    assert widened == ["- line 1: float x;", "+ line 1: double x;"]


def test_only_watched_counts_that_grew_are_reported():
    each = RECORDED["launches"]
    old, new = each.old.facts, each.new.facts
    assert [cause.kind for cause in counts.grown(old, new, list(Count))] == ["launches"]
    assert counts.grown(new, old, list(Count)) == counts.grown(old, new, [Count.BUILDS]) == []
    assert counts.unknown(old, new, list(Count)) == ["spills"]


# As driver 580.178.04 words it on an H100.
PTXAS = """(): Warning: Function k is a kernel, so overriding noinline attribute.

ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'k2' for 'sm_90a'
ptxas info    : Function properties for k2
ptxas         .     608 bytes stack frame, 608 bytes spill stores, 608 bytes spill loads
ptxas info    : Used 255 registers, used 0 barriers
ptxas info    : Compile time = 110.408 ms
ptxas info    : Compiling entry function 'k' for 'sm_90a'
ptxas info    : Function properties for k
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 12 registers, used 1 barriers, 260 bytes smem
ptxas info    : Compile time = 3.107 ms"""


def test_nvidias_log_is_read_kernel_by_kernel():
    code = KernelCode(1, build_log=PTXAS)
    lean, fat = (compiler.compiled_from(name, code) for name in ("k", "k2"))
    assert lean == Compiled(registers=12, spill_bytes=0, stack_bytes=0)
    said = [cause.message for cause in compiler.differences("k", lean, fat, slower=True)]
    assert said == ["k now spills 608 B of registers", "k takes 255 registers, was 12"]
    assert not list(compiler.differences("k", fat, lean, slower=True))
    assert not list(compiler.differences("k", lean, replace(lean, registers=20), slower=True))


def test_what_a_driver_does_not_tell_is_absent():
    silent = compiler.compiled_from("k", KernelCode(1, private_bytes=1024))
    assert silent == Compiled()
    assert not list(compiler.differences("k", silent, Compiled(200, 64), slower=True))


def listing(*loops):
    lines, at = ["k.so: file format elf64-x86-64", "", "0100 <_pocl_kernel_k_workgroup>:"], 0x100
    for loop in loops:
        texts = [*loop, f"jne    {at:x} <k+0x1>"]
        lines += [f"  {at + i:x}:\t{text}" for i, text in enumerate(texts)]
        at += len(texts)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("loops", "bits"),
    [
        ([["vmulps %ymm0,%ymm1,%ymm1"], ["vmulss %xmm0,%xmm1,%xmm1"]], 256),
        ([["vxorps %xmm0,%xmm0,%xmm0", "vmovaps %xmm1,(%rax)", "vmulss %xmm0,%xmm1,%xmm1"]], 0),
        ([["vmovups (%rdi),%zmm0"]], 512),
        ([["vmovaps %xmm0,0x10(%rsp)"]], 0),
    ],
)
def test_vectors_are_found_in_loops(loops, bits):
    assert compiler.vector_bits(listing(*loops)) == bits


def test_a_scalar_loop_within_a_vectorised_one_is_no_loss_of_vectors():
    vectors, scalar = "vpaddd %ymm0,%ymm1,%ymm2\n" * 9, "add $0x1,%eax\n"
    assert compiler.has_same_vectors(vectors, vectors + scalar)
    assert not compiler.has_same_vectors(vectors, scalar)
    assert not compiler.has_same_vectors(vectors, vectors.replace("ymm", "xmm"))
