"""Memory layouts, array operations, launches and reductions of random size, and their commands."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from clperf.studies.array_table import wins_from
from clperf.studies.fitting import fit
from support import edited_kernel, perf, read_json, result_of, workload

pytestmark = pytest.mark.usefixtures("on_cpu")


def layout(size, *settings, words=(), code=0):
    sets = [word for setting in settings for word in ("--set", setting)]
    return result_of("bandwidth", size, 1, *sets, *words, code=code)


class TestLayouts:
    @pytest.mark.parametrize(
        ("settings", "words", "moved"),
        [
            (["element=vec3", "restrict=false"], [], 2 * 3333 * 12),
            (["element=vec16", "access=write", "offset=5", "stride=4"], [], 155 * 64),
            (["element=complex3", "align=32"], ["--kernel-path", "gpu"], 2 * 1250 * 32),
            (["element=complex9", "layout=soa", "stride=2"], ["--type", "double"], 2 * 278 * 144),
            (["element=complex12", "layout=local", "offset=1"], ["--kernel-path", "gpu"], 830 * 96),
            (["element=vec2", "access=read", "global=96", "local=32"], [], 5000 * 8 + 96 * 4),
            (["element=complex1", "access=read", "layout=local", "global=64"], [], 40_000 + 256),
        ],
    )
    def test_bytes_are_those_really_moved(self, settings, words, moved):
        assert layout(10_001, *settings, words=words)["bytes"] == moved

    @pytest.mark.parametrize("access", ["copy", "read", "write"])
    def test_a_kernel_that_ignores_the_stride_is_wrong(self, access):
        folder = edited_kernel(
            "layout.cl", "(OFFSET + (i)*STRIDE) * PARTS", "(OFFSET + (i)) * PARTS"
        )
        layout(4096, f"access={access}", "stride=2", words=["--kernel-dir", folder], code=3)

    def test_the_table_goes_on_past_a_failure_and_plots(self):
        folder = edited_kernel("layout.cl", "#if STAGED\n", "#if STAGED\n#error staged\n")
        axes = ["--set", "element=complex3", "--set", "access=copy", "--type", "float"]
        flags = ["-d", "cpu", "-s", "96KiB", "-g", 64, "-l", 8, "-e", "-m", 10, "-m", 20]
        done = perf(
            "table", "bandwidth", *axes, *flags, "-o", "t.svg", "--kernel-dir", folder, code=4
        )
        assert re.search(r"kernel +bytes +nanoseconds +rel. error +GB/s", done.stdout)
        assert re.search(
            r"complex3 soa global=64 local=8 +196608 +\d+ +[\d.]+% +[\d.]+", done.stdout
        )
        assert re.search(r"complex3 local global=64 local=8 +broken", done.stdout)
        assert "20 GB/s" in Path("t.svg").read_text()


def test_a_parameter_takes_lists_and_ranges_and_chooses_its_variant():
    axes = ["--set", "stride=1..2", "--set", "Offset = 0..6:6"]
    perf("run", "bandwidth", *axes, "--sizes", 256, "--trials", 1, "--json", "out.json")
    stem = "bandwidth/layout/float/256/transfer=copy/access=copy/element=vec4"
    ends = ["", "/stride=2", "/offset=6", "/offset=6/stride=2"]
    assert [r["case"] for r in read_json("out.json")["results"]] == [stem + end for end in ends]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "qmc", "--set", "d=2048"], "from 1 to 1024"),
        (["run", "qmc", "--set", "d=many"], "--set d"),
        (["run", "bandwidth", "--variant", "stl", "--set", "stride=2"], "only variant layout"),
        (["run", "bandwidth", "--set", "stride=1..999:1", "--set", "offset=0..999:1"], "limit"),
        (["table", "array", "-g", 64], "is for `table bandwidth`"),
        (["fit", "saxpy"], "has no randomize-size"),
        (["grid", "-k", 11], "the limit is 10"),
        (["grid", "-t", "../up"], "the tag"),
    ],
)
def test_bad_usage_names_the_cause(words, said):
    assert said in perf(*words, code=2).stderr


class TestArrays:
    def test_the_table_has_numpy_and_every_device(self, monkeypatch):
        monkeypatch.delenv("CLPERF_DEVICE")
        monkeypatch.setenv("POCL_DEVICES", "basic pthread")
        out = perf("table", "array", "--set", "op=dot", "--sizes", "1e3..1e4", "-p").stdout
        assert re.search(r"dot +NumPy +[\d.]+ [nu]s +[\d.]+ [nu]s", out)
        assert len(re.findall(r"\d:\d +[\d.]+ [nmu]s \([\d.]+x\) ", out)) >= 2
        assert len(list(Path().glob("array-*.png"))) >= 2

    def test_numpy_passes_its_own_checks(self):
        from clperf.model.cases import Case
        from clperf.studies.python_peers import measure

        for op in ["add", "add-scalar", "multiply", "multiply-scalar", "sin", "sum", "random"]:
            assert measure(Case.parse(f"array/numpy/float/1000/op={op}")).ok

    def test_the_crossing_is_interpolated(self):
        assert wins_from({1000: 2.0, 10_000: 0.5, 1_000_000: 2.0}) == "about 100000"
        assert wins_from({1000: 2.0, 10_000: 3.0}) == "1000 or less"
        assert wins_from({1000: 2.0, 10_000: 0.9}) == "not by 10000"


class TestLaunches:
    def test_the_enqueue_rate_counts_launches_on_the_host_clock(self):
        result = result_of("launch", 37, 2, "--set", "cost=enqueue")
        assert (result["items"], result["device_samples_ns"]) == (37, [])

    def test_a_cold_build_leaves_nothing_in_the_cache(self, monkeypatch):
        monkeypatch.setenv("POCL_CACHE_DIR", str(Path("pocl").absolute()))
        workload("launch", 4, 1, "--set", "cost=build", "--budget", 0.001)
        assert not list(Path("pocl").rglob("*.so"))

    def test_the_default_suite_has_no_cold_build(self):
        perf("check", "launch", "--ctest", "--json", "verdicts.json", code=77)
        cases = [verdict["case"] for verdict in read_json("verdicts.json")["verdicts"]]
        assert sorted(case.rpartition("=")[2] for case in cases) == ["enqueue", "latency"]


class TestRandomSizes:
    RANDOM = ("--set", "randomize-size=true")

    @pytest.mark.parametrize("variant", ["generic", "boost_async", "stl"])
    def test_each_trial_has_a_size_and_a_row(self, variant):
        words = [5000, 50, *self.RANDOM, "--variant", variant, "--type", "double"]
        out = workload("reduce", *words, "--samples", "rows.csv").stdout
        assert re.search(
            r"min=\S+ p25=\S+ p50=\S+ p75=\S+ p90=\S+ p99=\S+ p99.9=\S+ max=\S+ count=50", out
        )
        with open("rows.csv") as file:
            sizes = [int(row["size"]) for row in csv.DictReader(file)]
        assert len(sizes) == 50
        assert 16 <= min(sizes) < 1000 < 4000 < max(sizes) <= 5000

    @pytest.mark.parametrize("op", ["sum", "max"])
    def test_a_fault_at_some_sizes_only_is_found(self, op):
        folder = edited_kernel("generic_reduce.cl", "i < n; i +=", "i < n - n % 2; i +=")
        words = [4096, 30, "--variant", "generic", "--set", f"op={op}", "--kernel-dir", folder]
        workload("reduce", *words)
        assert re.search(
            r"at size \d*[13579]:", workload("reduce", *words, *self.RANDOM, code=3).stderr
        )

    def test_fit_measures_and_reads_files(self):
        words = [
            "--variant",
            "generic",
            "--set",
            "copy-data=true",
            "--sizes",
            "64k",
            "--trials",
            40,
        ]
        assert "p99.9" in perf("run", "reduce", *words, *self.RANDOM, "--samples", "s.csv").stdout
        perf("fit", "reduce", "s.csv", *words, "--json", "fit.json", "--plot", "fit.png")
        assert [each["trials"] for each in read_json("fit.json")["fits"]] == [40, 40]
        assert Path("fit.png").stat().st_size > 10_000

    def test_the_fit_finds_a_known_line_among_outliers(self):
        draw = np.random.default_rng(1)
        sizes = draw.integers(16, 10**6, 600)
        times = (20_000 + 4 * sizes / 25) * draw.lognormal(0, 0.03, 600)
        times[::10] *= 5
        found = fit("made up", list(zip(sizes, times, strict=True)), 4)
        assert found.latency_interval[0] < 20_000 < found.latency_interval[1] < 21_000
        assert 24.5 < found.gb_per_s_interval[0] < 25 < found.gb_per_s_interval[1]

    def test_a_flat_line_has_no_bandwidth(self):
        assert fit("flat", [(size, 100.0) for size in range(1, 30)], 4).gb_per_s is None

    def test_messy_rows_give_the_clean_fit_or_name_the_line(self):
        rows = "".join(f" {size} ; {1000 + size}\r\n" for size in range(100, 3000, 100))
        Path("rows.csv").write_text("\ufeffSize;NS\r\n" + rows)
        assert re.search(r"1.00 us .* 4.00 ", perf("fit", "rows.csv").stdout)
        Path("rows.csv").write_text("size;ns\n100;1,5\n")
        assert "rows.csv: line 2" in perf("fit", "rows.csv", code=2).stderr
