"""perf_qmc against SciPy and NumPy, and `grid`."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.stats import qmc

from clperf.model.cases import Case
from clperf.studies import python_peers
from support import BUILD, edited_kernel, perf, read_json, run, workload

pytestmark = pytest.mark.usefixtures("on_cpu")

HOST, CPU, GPU = ["--variant", "host"], [], ["--kernel-path", "gpu"]
each_way = pytest.mark.parametrize("way", [HOST, CPU, GPU], ids=["host", "cpu", "gpu"])


def computed(n, way, code=0, **settings):
    sets = [word for item in settings.items() for word in ("--set", "{}={}".format(*item))]
    done = workload("qmc", n, 1, *way, *sets, "--dump", ".", "--budget", 0.001, code=code)
    return np.load("output0.npy").reshape(n, -1) if code == 0 else done.stderr


@each_way
def test_the_net_is_scipys_sobol(way):
    expected = qmc.Sobol(1024, scramble=False).random(512)[:300]
    assert np.array_equal(computed(300, way, problem="dnb2", order="gray", d=1024), expected)


def test_the_direction_numbers_are_right_beyond_their_initial_values():
    expected = qmc.Sobol(40, scramble=False).random(2**16)
    assert np.array_equal(computed(2**16, HOST, problem="dnb2", order="gray", d=40), expected)


@each_way
def test_halton_is_scipys(way):
    expected = qmc.Halton(1024, scramble=False).random(300)
    assert np.allclose(computed(300, way, problem="halton", d=1024), expected, rtol=1e-14, atol=0)


@each_way
@pytest.mark.parametrize("d", [1, 1024])
def test_the_fourier_transform_is_numpys(way, d):
    found = computed(11, way, problem="fft", d=d).view(complex)
    assert np.allclose(found, np.fft.fft(np.load("input0.npy").view(complex).reshape(11, d)))


@pytest.mark.parametrize(
    ("problem", "d", "items"),
    [("fft", 4, 8), ("fft", 64, 8), ("fft", 512, 16), ("fwht", 2, 8), ("fwht", 1024, 4)],
)
def test_a_gpus_tiles_hold_short_and_long_rows(problem, d, items):
    way = [*GPU, "--type", "float", "--tune", f"items={items}"]
    found = computed(5000 // d + 1, way, problem=problem, d=d)
    given = np.load("input0.npy").reshape(found.shape)
    if problem == "fft":
        expected = np.fft.fft(given.astype(float).view(complex)).view(float)
    else:
        expected = given @ hadamard(d)
    assert np.allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("problem", "d"), [("fft", 128), ("fft", 16), ("fwht", 256)])
def test_a_gpus_tiles_have_no_race(problem, d):
    words = [9, 1, *GPU, "--set", f"problem={problem}", "--set", f"d={d}", "--budget", 0.001]
    simulator = ["oclgrind", "--data-races", "--uniform-writes"]
    done = run(*simulator, BUILD / "perf/perf_qmc", *words, "--device", "Oclgrind", "--sanitize")
    assert "Oclgrind" in done.stdout
    assert "race" not in done.stderr
    assert "Invalid" not in done.stderr


@pytest.mark.parametrize(("n", "d"), [(70_001, 1), (30_011, 5), (4001, 40)])
def test_halton_carries_into_the_high_digits_on_a_gpu(n, d):
    expected = qmc.Halton(d, scramble=False).random(n)
    assert np.allclose(computed(n, GPU, problem="halton", d=d), expected, rtol=1e-14, atol=0)


@pytest.mark.parametrize("way", [HOST, GPU, ["--set", "scheme=capped"]])
def test_the_walsh_hadamard_transform_is_the_matrix(way):
    found = computed(301, way, problem="fwht", d=32)
    assert np.allclose(found, np.load("input0.npy").reshape(301, 32) @ hadamard(32))


@each_way
@pytest.mark.parametrize("n", [1024, 1009])
def test_a_linear_lattice_from_a_users_vector(way, n):
    Path("my vector").mkdir()
    Path("my vector/z.txt").write_text("\ufeff1 1\r\n2 433 # Kuo's two columns\r\n3 229\r\n")
    found = computed(n, way, order="linear", d=3, vector="my vector/z.txt")
    assert np.allclose(found, np.outer(np.arange(n), [1, 433, 229]) % n / n, rtol=0, atol=2**-32)


@each_way
def test_the_other_orders_permute_the_lattice_and_a_shift_moves_it(way):
    linear = computed(256, HOST, order="linear", d=5)
    mirrored = [int(f"{i:08b}"[::-1], 2) for i in range(256)]
    natural = computed(256, way, d=5)
    assert np.array_equal(natural, linear[mirrored])
    shifted = computed(256, way, order="gray", shift="true", d=5)
    assert shifted[0].all()
    assert np.array_equal((shifted - shifted[0]) % 1, natural[[i ^ i >> 1 for i in range(256)]])


@pytest.mark.parametrize("way", [HOST, GPU, ["--set", "scheme=nd", "--set", "scope=call"]])
def test_a_digital_shift_is_an_xor(way):
    plain = (computed(64, HOST, problem="dnb2", d=3) * 2**32).astype(np.uint32)
    shifted = (computed(64, way, problem="dnb2", d=3, shift="true") * 2**32).astype(np.uint32)
    assert shifted[0].all()
    assert np.array_equal(shifted ^ shifted[0], plain)


@pytest.mark.parametrize(
    ("text", "said"), [("1\n3\n", "has 2 components, and d is 4"), ("1\n3.5\n", "z.txt: line 2")]
)
def test_a_bad_vector_is_refused(text, said):
    Path("z.txt").write_text(text)
    assert said in computed(8, HOST, code=2, d=4, vector="z.txt")


def test_a_case_with_a_path_keeps_its_name_in_a_baseline():
    Path("vectors").mkdir()
    Path("vectors/Z.txt").write_text("# lattice\n2\n1024\n1\n433\n")
    axes = ["--variant", "host", "--set", "d=2", "--set", "vector=vectors/Z.txt", "--sizes", 64]
    perf("baseline", "record", "qmc", *axes, "--processes", 2)
    assert "d=2/vector=vectors%2FZ.txt" in perf("baseline", "show", "qmc").stdout


def test_a_wrong_twiddle_is_wrong():
    folder = edited_kernel("qmc_transform.cl", "twiddles[k * (D / 2 / span)]", "twiddles[k]")
    assert "index" in computed(8, ["--kernel-dir", folder], code=3, problem="fft", d=8)


@pytest.mark.parametrize("problem", ["dnb2", "halton"])
def test_scipy_passes_the_check_of_a_peer(problem):
    assert python_peers.measure(Case.parse(f"qmc/scipy/double/256/problem={problem}/d=5")).ok


class TestGrid:
    def table(self, name):
        with open(f"nd_fwht.debug/nd_fwht.{name}.csv") as file:
            return list(csv.reader(file))

    def test_writes_four_tables_of_means_and_never_overwrites(self):
        words = ["grid", "-q", "fwht", "-g", "nd", "-m", 1, "-k", 1, "-s", 2, "-r", 3, "-p", 0]
        perf(*words, "-d", 0, "--json", "all.json")
        for name in ("c_perf", "c_process", "cl_perf", "cl_process"):
            header, *rows = self.table(name)
            assert (header, [row[0] for row in rows]) == (["", "1", "2"], ["1", "2"])
        results = {r["case"]: r for r in read_json("all.json")["results"]}
        samples = results["qmc/tuned/double/2/problem=fwht/d=1/scope=call/scheme=nd"]["samples_ns"]
        assert len(samples) == 5
        assert float(self.table("cl_perf")[2][1]) == pytest.approx(np.mean(samples[2:]) / 1e9)
        assert Path("nd_fwht.debug/nd_fwht.png").stat().st_size > 10_000

        assert "--force" in perf(*words, code=2).stderr
        perf(*words, "-m", 0, "-k", 0, "-f")
        assert len(self.table("c_perf")) == 2

    def test_a_cell_that_does_not_fit_stays_empty(self, faults):
        faults("allocation-limit=20")
        assert "cells are empty" in perf("grid", "-q", "fwht", "-m", 2, "-k", 0).stdout
        assert [bool(row[1]) for row in self.table("cl_process")[1:]] == [True, True, False]
        assert all(row[1] for row in self.table("c_process"))
