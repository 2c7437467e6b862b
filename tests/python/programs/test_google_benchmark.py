"""Google Benchmark's executables as workloads."""

import json
from pathlib import Path

import pytest

from support import measured, perf, run, script, verdicts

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


UNRULY = """
#include <benchmark/benchmark.h>
#include <unistd.h>
#include <cstdio>
#include <locale>
struct german : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\\3"; }
};
void takes(benchmark::State& state, double ns) {
  for (auto _ : state) state.SetIterationTime(1e-9 * ns);
}
int main(int count, char** words) {
  std::locale::global(std::locale(std::locale(), new german));
  std::printf("[%d] ready\\n", getpid());
  double ns = 1500;
  for (const char* name : {"a<float[4]>|{3}", "blur", "blur", "$^\\\\.*+?"})
    benchmark::RegisterBenchmark(name, takes, ns++)->UseManualTime();
  benchmark::Initialize(&count, words);
  std::printf("%zu benchmarks\\n", benchmark::RunSpecifiedBenchmarks());
}
"""


def test_odd_names_namesakes_log_lines_and_a_locale_change_no_time():
    Path("bench.cpp").write_text(UNRULY)
    run("c++", "bench.cpp", "-o", "bench", "-lbenchmark", "-pthread")
    times = {r["params"]["benchmark"]: round(r["min_ns"]) for r in measured("./bench")}
    assert times == {
        "a<float[4]>|{3}/manual_time": 1500,
        "blur/manual_time": 1501,
        "blur/manual_time #2": 1502,
        "$^\\.*+?/manual_time": 1503,
    }
    run("./bench", "--benchmark_min_time=0.01", "--benchmark_out=german.json")
    assert "no changes in 4 series" in perf("history", "german.json").stdout


def test_a_benchmark_that_skips_itself_is_skipped_unless_the_old_code_ran_it():
    def program(path, fields):
        report = json.dumps({"benchmarks": [{"name": "blur", **fields}]})
        script(
            path,
            "case $* in --benchmark_list_tests=true) echo blur ;; *_out=*)",
            f"echo '{report}' > \"${{4#*=}}\" ;; esac",
        )

    program("old/bench", {"real_time": 5})
    program("new/bench", {"real_time": 0, "skipped": True, "skip_message": "no doubles"})
    (result,) = measured("new/bench", code=77)
    assert (result["outcome"], result["message"]) == ("skipped", "no doubles")
    assert verdicts("compare", "old/bench", "new/bench", code=4)[0]["verdict"] == "broken"
