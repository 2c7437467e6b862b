"""`compare` and `audit`, on workloads whose times are set."""

import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fake_project
from clperf.measure.comparison import compare_in_lockstep, pairs_to_start
from clperf.measure.runner import in_lockstep
from clperf.measure.sampler import Sampler
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Outcome, Result
from clperf.stats.judge import Policy
from support import FIXTURES, fake_build, fake_events, is_alive, perf, read_json, verdicts


def findings(*words, code=0):
    return {v["case"].split("/")[0]: v["verdict"] for v in verdicts("compare", *words, code=code)}


class TestBuilds:
    def test_worst_comes_first_and_one_sided_cases_are_listed(self):
        for name, scale in {"same": 1, "bad": 1.1, "worse": 1.5, "better": 0.5}.items():
            fake_build("a", name)
            fake_build("b", name, scale=scale)
        fake_build("a", "gone")
        fake_build("b", "added")
        assert list(findings("a", "b", "--trust-rules", code=1).items()) == [
            ("worse", "slower"),
            ("bad", "slower"),
            ("added", "new"),
            ("better", "faster"),
            ("same", "pass"),
            ("gone", "skipped"),
        ]

    def test_no_side_runs_twice_in_a_row(self):
        fake_build("a", scale=0.01)
        perf("compare", "a", "a")
        trials = [pid for pid, event in fake_events() if event == "trial"][6:]
        assert len(trials) > 30
        assert all(first != second for first, second in itertools.pairwise(trials))

    def test_sharing_no_case_is_an_error(self):
        fake_build("a", "one")
        fake_build("b", "two")
        assert findings("a", "b", code=4) == {"one": "broken", "two": "new"}
        assert "nothing was compared" in perf("compare", "a", "b", "--trust-rules", code=4).stderr

    @pytest.mark.parametrize("side", ["a", "b"])
    @pytest.mark.parametrize(
        ("fault", "verdict", "code", "said"),
        [
            ("die", "broken", 4, "SIGABRT"),
            ("hang", "broken", 4, "hung"),
            ("wrong", "wrong", 3, "index 3"),
        ],
    )
    def test_a_side_that_fails_midway_leaves_no_process(self, side, fault, verdict, code, said):
        for folder in "ab":
            fake_build(folder, fault=fault if folder == side else None)
        if side == "a":
            verdict, code = "new", 0
        (found,) = verdicts("compare", "a", "b", "--timeout", 3, code=code)
        assert (found["verdict"], found["ratio"]) == (verdict, None)
        assert said in found["message"]
        assert (found["reason"] == "mended") == (side == "a")
        assert not any(is_alive(pid) for pid, _ in fake_events())

    def test_one_build_on_two_devices(self):
        fake_build()
        (found,) = verdicts("compare", "build", "build", "--device-b", "0:1", code=1)
        assert found["ratio"] == pytest.approx(2)

    def test_one_build_on_two_drivers(self):
        fake_build()
        settings = ["--env-b", "FAKE_DRIVER=2.0", "--env-b", "FAKE_MACHINE=1.2"]
        assert "(driver 2.0)" in perf("compare", "build", "build", *settings, code=1).stdout

    def test_reports_keep_messages_as_text(self):
        fake_build("a", "fine")
        fake_build("b", "fine")
        fake_build("a")
        fake_build("b", fault="wrong", message="<b>&|\x1b[31m")
        perf("compare", "a", "b", "--markdown", "out.md", "--junit", "out.xml", code=3)
        assert r"\<b\>\&\|" in Path("out.md").read_text()
        suite = ElementTree.parse("out.xml").find("testsuite")
        assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
        assert "<b>&|" in suite.find("testcase/failure").text

    def test_an_unknown_side_is_named(self):
        fake_build()
        assert '"nowhere" is no file' in perf("compare", "build", "nowhere", code=2).stderr


DEVICE = Device("fake-0", "Fake 0", "fake", "1.0", "gpu", "0:0")


class TestPairsThatStartTogether:
    def compared(self, folder):
        case = Case.parse("fake/tuned/float/1024")
        jobs = [
            Job(Path(f, "perf/perf_fake"), case, DEVICE, 60, on_card=True, pairs_at_once=5)
            for f in ("a", folder)
        ]
        return compare_in_lockstep(*jobs, Pace(6), Policy(0.05))

    def test_one_batch_gives_the_verdict(self):
        fake_build("a")
        fake_build("b", scale=1.1)
        assert self.compared("b").judgement.ratio == pytest.approx(1.1)
        assert [event for _, event in fake_events()].count("start") == 8

    def test_later_batches_reach_the_judges_next_look(self):
        job = Job(Path(), Case.parse("fake/tuned/float/1"), DEVICE, 60, pairs_at_once=5)
        assert [pairs_to_start((job, job), made) for made in (0, 1, 3, 6, 15)] == [1, 2, 1, 2, 5]
        job = replace(job, on_card=True)
        sizes = [pairs_to_start((job, job), made) for made in (0, 1, 4, 5, 6, 8, 11, 15, 20)]
        assert sizes == [3, 2, 1, 1, 2, 3, 4, 5, 1]
        assert [pairs_to_start((job, job), 4, likely) for likely in (5, 8, 30)] == [1, 4, 5]

    def test_a_wrong_result_in_the_last_pair_is_not_dropped(self):
        case = Case.parse("fake/tuned/float/1")
        wrong = Result.failed(case, Outcome.WRONG, "index 0")
        fine = replace(wrong, outcome=Outcome.OK, samples_ns=[1.0] * 6)
        job = Job(Path(), case, DEVICE, 60, on_card=True, pairs_at_once=5)
        sample = Sampler(lambda jobs, _: [fine] * (len(jobs) - 1) + [wrong])
        done = compare_in_lockstep(job, job, Pace(6), Policy(0.05), sample)
        assert done.finding == "wrong"


def test_each_side_gets_each_memory_and_moves_in_last_once():
    job = Job(fake_build().resolve(), Case.parse("fake/tuned/float/1024"), DEVICE, 60)
    in_lockstep([job, job], Pace(6, exchanges_memory=True))
    moves = [(side, event) for side, event in fake_events() if event.startswith("share ")]
    sides, memories = zip(*moves, strict=True)
    assert (len(moves), len(set(moves)), len(set(memories))) == (4, 4, 2)
    assert sides[1] != sides[3]


class TestRevisions:
    @pytest.fixture(autouse=True)
    def repository(self, private_folder):
        fake_project.start()

    def test_revisions_are_built_once_and_the_tree_is_untouched(self):
        fake_project.commit(scale=1.2)
        edit = fake_build("source", scale=9).read_text()
        before = sorted(Path(".git").rglob("*"))
        assert "building" in perf("compare", "HEAD~1", "HEAD", code=1).stderr
        assert "building" not in perf("compare", "HEAD", "HEAD~1").stderr
        assert Path("source/perf/perf_fake").read_text() == edit
        assert sorted(Path(".git").rglob("*")) == before

    def test_a_revision_that_does_not_build_says_why(self):
        Path("CMakeLists.txt").write_text('message(FATAL_ERROR "out of order")')
        fake_project.commit()
        assert "out of order" in perf("compare", "HEAD~1", "HEAD", code=4).stderr

    def test_a_lost_reference_is_rebuilt_from_its_commit(self):
        fake_build()
        note = {"commit": fake_project.git("rev-parse", "HEAD"), "dirty": False}
        Path("build/perf/commit.json").write_text(json.dumps(note))
        perf("baseline", "record", "--processes", 4)
        shutil.rmtree("cache")
        fake_project.commit(scale=1.2)
        fake_build(scale=1.2)
        perf("baseline", "rebuild")
        assert verdicts("check", code=1)[0]["method"] == "lockstep"


class TestFiles:
    def results(self, name, **settings):
        fake_build(**settings)
        perf("run", "--json", name, code=None)
        return name

    @pytest.mark.parametrize(
        ("settings", "verdict", "code"),
        [({}, "pass", 0), ({"scale": 1.2}, "slower", 1), ({"fault": "wrong"}, "wrong", 3)],
    )
    def test_verdicts(self, settings, verdict, code):
        files = self.results("a.json"), self.results("b.json", **settings)
        assert findings(*files, code=code) == {"fake": verdict}

    def test_an_assumed_spread_can_hide_a_slowdown(self):
        files = self.results("a.json"), self.results("b.json", scale=1.2)
        assert findings(*files, "--process-spread", "20%", code=4) == {"fake": "inconclusive"}

    def test_one_trial_is_too_few_for_a_small_change(self):
        fake_build(scale=1.5)
        perf("run", "--trials", 1, "--json", "b.json")
        assert findings(self.results("a.json"), "b.json", code=4) == {"fake": "inconclusive"}

    def test_a_result_file_of_schema_1_still_opens(self):
        path = FIXTURES / "schema-1" / "results.json"
        assert [verdict["ratio"] for verdict in verdicts("compare", path, path)] == [1]

    def test_a_size_that_another_program_wrote_with_a_point_is_read(self):
        text = Path(self.results("a.json")).read_text()
        Path("b.json").write_text(text.replace('"size": 1024', '"size": 1024.0'))
        assert findings("a.json", "b.json", "--sizes", "1k") == {"fake": "pass"}

    def test_a_file_cannot_be_compared_with_a_build(self):
        assert "result file" in perf("compare", self.results("a.json"), "build", code=2).stderr


class TestAudit:
    def test_counts_false_alarms_and_detections(self):
        fake_build()
        perf("audit", "--verdicts", 3, "--slowdowns", "1%,7%,20%", "--json", "audit.json")
        rows = read_json("audit.json")["rows"]
        assert [row["median_ratio"] for row in rows] == pytest.approx(
            [1, 1.01, 1.07, 1.2], abs=0.01
        )
        assert [row["slower"]["count"] for row in rows] == [0, 0, 3, 3]
        assert rows[0]["slower"]["interval"] == pytest.approx([0, 1 - 0.025 ** (1 / 3)])
        assert [row["rivals"]["minimum +10%"]["count"] for row in rows] == [0, 0, 0, 3]

    def test_can_do_without_the_reference(self):
        fake_build()
        perf("audit", "--verdicts", 1, "--stored-only", "--json", "audit.json")
        assert {trial["method"] for trial in read_json("audit.json")["trials"]} == {"stored"}


def test_the_table_shows_what_needs_attention_and_counts_the_rest(monkeypatch):
    fake_build(sizes=list(range(1000, 1007)))
    perf("baseline", "record", "--processes", 2)
    monkeypatch.setenv("FAKE_MACHINE", "0.7")
    said = perf("check").stdout
    assert "fake/tuned" not in said
    assert said.endswith("7 pass; --verbose lists every case\n")
    whole = perf("check", "--verbose").stdout
    assert (whole.count("same code"), "0.700" in whole) == (7, False)
