"""Google Benchmark's executables as workloads."""

from pathlib import Path

import pytest

from support import measured, perf, run, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

# The times are given, not measured.
SOURCE = """
#include <benchmark/benchmark.h>
#include <cstdio>
template <class A, class B> void sum(benchmark::State& state) {
  const int n = state.range(0);
  for (auto _ : state) state.SetIterationTime(1e-3 * n * (n > 1 ? SLOW : 1));
}
void refuses(benchmark::State& state) { state.SkipWithError("no luck"); }
BENCHMARK_TEMPLATE(sum, int, float*)->Arg(1)->Arg(12)->UseManualTime()
    ->Unit(benchmark::kMicrosecond);
int main(int count, char** words) {
  std::puts("starting up");
  if (SLOW == 2) benchmark::RegisterBenchmark("refuses", refuses);
  benchmark::Initialize(&count, words);
  benchmark::RunSpecifiedBenchmarks();
}
"""


def build(slow):
    Path("bench.cpp").write_text(SOURCE)
    run("c++", f"-DSLOW={slow}", "bench.cpp", "-o", "bench", "-lbenchmark", "-pthread")


def test_each_benchmark_is_a_case():
    build(1)
    times = {r["params"]["benchmark"]: round(r["min_ns"]) for r in measured("./bench")}
    assert times == {f"sum<int, float*>/{n}/manual_time": n * 10**6 for n in (1, 12)}
    perf("baseline", "record", "./bench", "--processes", 2)
    build(2)
    broken, slower, same = verdicts("check", "./bench", code=4)
    assert "no luck" in broken["message"] and same["verdict"] == "pass"
    assert (slower["verdict"], slower["method"], round(slower["ratio"], 3)) == (
        "slower",
        "lockstep",
        2,
    )
    assert "slower" in run("sh", "-c", slower["reproduce"], code=1).stdout
