"""`nightly` with the real ctest, against a stand-in for CDash."""

import base64
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import cdash_stand_in
import fake_project
from clperf.model.verdicts import Finding, Verdict
from clperf.reporters import ctest
from support import ROOT, fake_build, perf, run

SCHEMAS = ROOT.parent / "shared/data/cdash-schemas"
ALL_PARTS = ["Update.xml", "Configure.xml", "Build.xml", "Test.xml", "Notes.xml", "Done.xml"]
SPOOL = Path("build-nightly/spool")


@pytest.fixture(autouse=True)
def project(private_folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    fake_project.start()


@pytest.fixture
def cdash():
    with cdash_stand_in.serving() as server:
        yield server


def nightly(server, *words, code=0):
    done = perf("nightly", "--submit-url", server.url, "--retry-delay", 0.01, *words, code=code)
    return done.stdout + done.stderr


def last_parts(server):
    return dict(list(server.builds.values())[-1])


def measurements(server):
    test = ElementTree.fromstring(last_parts(server)["Test.xml"])
    return {m.get("name"): m.findtext("Value") for m in test.iter("NamedMeasurement")}


def test_without_a_url_the_run_is_kept_and_the_work_tree_is_untouched():
    edit = fake_build("source", fault="wrong").read_text()
    said = perf("nightly").stdout
    assert "kept locally" in said
    assert "1 new" in said
    assert "1 pass" in perf("nightly").stdout
    assert len(list(Path("build-nightly/runs").glob("*/Test.xml"))) == 2
    assert Path("source/perf/perf_fake").read_text() == edit
    assert perf("history", "fake").stdout.count(fake_project.git("rev-parse", "HEAD")[:10]) == 2
    perf("nightly", "--model", "experimental", code=3)


def test_a_regression_reaches_the_dashboard(cdash, monkeypatch):
    assert "as build 14" in nightly(cdash, "--model", "Continuous")
    cdash.builds.clear()
    bad = fake_project.commit(scale=1.2)
    monkeypatch.setenv("FAKE_DRIVER", "7.7")
    nightly(cdash, code=1)
    parts, values = last_parts(cdash), measurements(cdash)
    assert list(parts) == ALL_PARTS
    assert bad in parts["Update.xml"].decode()
    assert "driver: 7.7" in parts["Notes.xml"].decode()
    assert "<buildId>14</buildId>" in parts["Done.xml"].decode()
    assert float(values["float/1024 ratio to baseline"]) == pytest.approx(1.2)
    assert float(values["float/1024 time (ms)"]) == pytest.approx(12.3, rel=0.01)
    assert float(values["float/1024 bandwidth (GB/s)"]) > 0
    assert values["Completion Status"] == "1 slower"
    assert base64.b64decode(values["Against baseline"]).startswith(b"\x89PNG")
    ((_, build_name, _),) = cdash.builds
    assert "7.7" not in build_name
    assert bad[:7] not in build_name


@pytest.mark.skipif(not SCHEMAS.exists(), reason=f"CDash's schemas are not at {SCHEMAS}")
def test_every_part_is_valid_even_with_tags_in_a_message(cdash):
    tag = '<CTestMeasurementFile type="image/png" name="x">/absent.png</CTestMeasurementFile>'
    fake_project.commit(fault="wrong", message=f"\x1b[31m <&> {tag} " + 300 * "x")
    nightly(cdash, "--build-name", 'gpu:0 <"a">', code=3)
    assert [name for _, name, _ in cdash.builds] == ["gpu-0---a--"]
    assert "x" not in measurements(cdash)
    for name, body in last_parts(cdash).items():
        Path(name).write_bytes(body)
        run("xmllint", "--noout", "--schema", SCHEMAS / name.replace(".xml", ".xsd"), name)


def test_tags_are_a_line_each_short_and_free_of_what_ctest_drops():
    verdict = Verdict("w/v/a<b&c/1/" + 300 * "p", Finding.PASS, 1.0, time_ns=1500.0, bytes=3)
    *measured, details = ctest.tags([verdict])
    assert details == "<CTestDetails>1 pass</CTestDetails>"
    for line in measured:
        element = ElementTree.fromstring(line)
        assert len(element.get("name")) <= 255
        assert re.fullmatch(r"[\d.e-]+", element.text)
    assert len(measured) == 3


def test_a_failed_build_is_submitted_without_the_last_nights_tests(cdash):
    nightly(cdash)
    cdash.builds.clear()
    fake_project.commit(builds=False)
    assert "the build step failed" in nightly(cdash, code=4)
    assert list(last_parts(cdash)) == [part for part in ALL_PARTS if part != "Test.xml"]


def test_one_skipped_case_does_not_cost_the_others_their_measurements(cdash):
    fake_project.commit(sizes=[1024, 2048], fault="skipped", fault_size=2048)
    perf("nightly")
    nightly(cdash)
    assert [name for name in measurements(cdash) if "time (ms)" in name] == ["float/1024 time (ms)"]


def test_running_no_test_is_not_a_pass():
    assert "no test ran" in perf("nightly", "absent", code=4).stdout


def test_continuous_waits_for_a_commit():
    perf("nightly", "--model", "Continuous")
    assert "no commit after" in perf("nightly", "--model", "Continuous").stdout
    fake_project.commit(scale=2)
    perf("nightly", "--model", "Continuous", code=1)


def test_the_token_is_sent_and_written_nowhere(cdash, monkeypatch):
    cdash.token = "s3cret-token"
    monkeypatch.setenv("CLPERF_CDASH_TOKEN", "s3cret-stale")
    said = nightly(cdash, code=4)
    assert "403" in said
    assert cdash.requests == ["Update.xml"]
    monkeypatch.setenv("CLPERF_CDASH_TOKEN", cdash.token)
    said += nightly(cdash)
    assert "s3cret" not in said
    # The fake project's build prints its environment.
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"CLPERF_SITE=" in written
    assert b"s3cret" not in written
    monkeypatch.delenv("CLPERF_CDASH_TOKEN")
    Path("token").write_text(cdash.token + "\r\n")
    nightly(cdash, "--token-file", "token")


def test_passing_faults_are_retried(cdash):
    cdash.faults = ["drop", "500", None, "damage", "error"]
    nightly(cdash)
    assert [name for name, _ in next(iter(cdash.builds.values()))] == ALL_PARTS
    assert not list(SPOOL.iterdir())


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("login", "login page"),
        ("error", "No space"),
        ("500", "HTTP 500"),
        ("drop", "no answer"),
        ("redirect", "HTTP 307"),
    ],
)
def test_what_cannot_be_sent_waits_for_the_next_night(cdash, fault, said):
    cdash.faults, cdash.lasting_fault = [None, None], fault
    assert said in nightly(cdash, code=4)
    assert len(list(SPOOL.iterdir())) == 1
    cdash.lasting_fault = None
    nightly(cdash, "--model", "Experimental")
    first, _second = cdash.builds.values()
    assert [name for name, _ in first] == ALL_PARTS
    assert not list(SPOOL.iterdir())


def test_an_unknown_project_and_a_bad_url_are_named(cdash):
    cdash.url += "-other"
    assert "does not exist" in nightly(cdash, code=4)
    assert "project=NAME" in perf("nightly", "--submit-url", "cdash.example", code=2).stderr


def test_an_unreachable_repository_fails():
    assert "cannot fetch" in perf("nightly", "--repository", "/absent", code=4).stdout


def test_the_dashboard_script_fails_when_a_test_does(cdash):
    script = ["ctest", "-S", f"{ROOT}/cmake/Dashboard.cmake,Continuous"]
    script += [f"-DCLPERF_CDASH_URL={cdash.url}", f"-DCLPERF_PYTHON={sys.executable}"]
    run(*script)
    assert next(iter(cdash.builds))[2].endswith("-Continuous")
    fake_project.commit(scale=2)
    assert run(*script, code=None).returncode != 0


@pytest.mark.parametrize("model", ["Experimental", "Nightly"])
def test_ctest_dash_d_submits_and_resets_nothing(cdash, model):
    edit = fake_build("source", scale=3).read_text()
    run(
        "cmake",
        "-B",
        "build",
        f"-DCLPERF_CDASH_URL={cdash.url}",
        f"-DPython3_EXECUTABLE={sys.executable}",
    )
    run("cmake", "--build", "build")
    perf("baseline", "record", "--processes", 2)
    run("ctest", "-D", model, cwd="build")
    assert float(measurements(cdash)["float/1024 time (ms)"]) > 30
    assert Path("source/perf/perf_fake").read_text() == edit


def test_ctest_dash_d_has_no_default_server():
    run("cmake", "-B", "build", f"-DPython3_EXECUTABLE={sys.executable}")
    done = run("ctest", "-D", "Experimental", cwd="build", code=None)
    assert "set-CLPERF_CDASH_URL" in done.stdout + done.stderr
    assert list(Path("build/Testing").glob("*/Test.xml"))
