from pathlib import Path

import pytest

from clperf.model.errors import ClperfError
from clperf.project import cmake_builds, revision_workloads
from clperf.project.revisions import Checkout, Revision
from clperf.system import ctest_run


@pytest.fixture
def make(monkeypatch):
    """Says which targets were built, within the given run of CTest."""

    def within(run, *targets, fails=False):
        def build(_, wanted):
            if fails:
                raise ClperfError("it does not build")
            built.extend(wanted)

        built = []
        monkeypatch.setattr(ctest_run, "identity", lambda: run)
        monkeypatch.setattr(cmake_builds, "make", build)
        checkout = Checkout(Revision(Path(), "abc"), Path("home"))
        revision_workloads._make_together(checkout, list(targets), set(targets))
        return built

    return within


def test_a_target_is_made_once_in_a_run_of_ctest(make):
    assert make("first", "perf_a") == ["perf_a"]
    assert make("first", "perf_a", "perf_b") == ["perf_b"]
    assert make("second", "perf_a") == ["perf_a"]


def test_outside_ctest_it_is_always_made(make):
    assert make("first", "perf_a") == make(None, "perf_a") == make(None, "perf_a") == ["perf_a"]


def test_a_build_that_failed_is_tried_again(make):
    with pytest.raises(ClperfError):
        make("first", "perf_a", fails=True)
    assert make("first", "perf_a") == ["perf_a"]
