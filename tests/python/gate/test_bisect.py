"""`bisect` on generated repositories."""

from pathlib import Path

import pytest

import fake_project
from fake_project import commit, git
from support import BUILD, KERNELS, perf, read_json, slow_saxpy

CASE = "fake/tuned/float/1024"


def suspects(good, case=CASE):
    perf("bisect", good, "HEAD", case, "--json", "found.json")
    return read_json("found.json")["suspects"]


def test_finds_the_commit_past_those_that_do_not_build():
    good = fake_project.start()
    commit()
    commit(builds=False)
    commit(builds=False)
    commit(scale=1.01)
    culprit = commit(scale=1.3)
    commit(scale=1.3)
    assert suspects(good) == [culprit]
    assert "skipped" in [step["verdict"]["verdict"] for step in read_json("found.json")["steps"]]


def test_lists_every_suspect_when_a_neighbour_does_not_build():
    good = fake_project.start()
    assert sorted([commit(builds=False), commit(scale=2)]) == sorted(suspects(good))


def test_finds_a_wrong_result_on_a_merged_branch():
    good = fake_project.start()
    git("checkout", "-b", "side")
    commit(scale=2)
    culprit = commit(fault="wrong")
    git("checkout", "-")
    commit()
    git("merge", "--no-edit", "side")
    assert suspects(good) == [culprit]


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["HEAD~1", "HEAD", CASE], 4, "nothing to find"),
        (["HEAD", "HEAD~1", CASE], 2, "GOOD comes first"),
        (["absent", "HEAD", CASE], 2, "no git revision"),
        (["HEAD~1", "HEAD", "fake"], 2, "workload/variant/type/size"),
        (["HEAD~1", "HEAD", "fake/tuned/half/1"], 2, "has no case"),
    ],
)
def test_a_hopeless_search_says_why(words, code, said):
    fake_project.start()
    commit()
    assert said in perf("bisect", *words, code=code).stderr


def test_finds_a_really_slower_kernel(on_cpu):
    git("init")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(kernels NONE)\n"
        "file(CONFIGURE OUTPUT perf/perf_saxpy @ONLY CONTENT "
        '"#!/bin/sh\\n# clperf-harness-protocol\\n'
        f"exec '{BUILD}/perf/perf_saxpy' --kernel-dir '${{CMAKE_SOURCE_DIR}}' \\\"$@\\\"\\n\")\n"
        'file(CHMOD "${CMAKE_BINARY_DIR}/perf/perf_saxpy" PERMISSIONS OWNER_READ OWNER_EXECUTE)\n'
    )
    commits = []
    for folder in [KERNELS] * 3 + [Path(slow_saxpy())] * 2:
        Path("saxpy.cl").write_text((folder / "saxpy.cl").read_text())
        git("add", "CMakeLists.txt", "saxpy.cl")
        git("commit", "--allow-empty", "-m", "Change the kernel")
        commits.append(git("rev-parse", "HEAD"))
    assert suspects(commits[0], "saxpy/tuned/float/65536") == [commits[3]]
