#include "opencl/clock_probe.hpp"

#include <fmt/core.h>

#include "clperf/perf_timer.hpp"
#include "opencl/busy_kernel.hpp"

namespace clperf {
namespace {

// The kernel's length doubles until the clocks agree twice running. On a busy machine, waking up
// can take some milliseconds, so they get several chances at a length far beyond that.
constexpr nanoseconds shortest_probe = 100'000;
constexpr nanoseconds long_probe = 20'000'000;
constexpr int chances_at_long = 3;
constexpr cl_uint first_steps = 1U << 10U;
constexpr cl_uint most_steps = 1U << 28U;
constexpr double least_share_seen = 0.8;
constexpr double most_share_seen = 1.05;

}  // namespace

std::string probe_clock(boost::compute::command_queue& queue) {
  busy_kernel probe(queue);
  nanoseconds on_host = 0;
  nanoseconds on_device = 0;
  const auto run = [&](cl_uint steps) {
    const nanoseconds began = perf_timer::steady_now();
    const auto event = probe.launch(steps);
    queue.finish();
    on_host = perf_timer::steady_now() - began;
    on_device =
        static_cast<nanoseconds>(event.get_profiling_info<cl_ulong>(CL_PROFILING_COMMAND_END) -
                                 event.get_profiling_info<cl_ulong>(CL_PROFILING_COMMAND_START));
  };
  // The first launch may compile.
  run(1);
  int chances = chances_at_long;
  int agreements = 0;
  for (cl_uint steps = first_steps; steps <= most_steps && chances > 0; steps *= 2) {
    run(steps);
    const double share = static_cast<double>(on_device) / static_cast<double>(on_host);
    const bool agree = share >= least_share_seen && share <= most_share_seen;
    agreements = agree && on_host >= shortest_probe ? agreements + 1 : 0;
    if (agreements == 2) {
      return {};
    }
    chances -= !agree && on_host >= long_probe ? 1 : 0;
  }
  return fmt::format("the device clock gave {} ns for a test kernel of {} ns by the host clock",
                     on_device, on_host);
}

}  // namespace clperf
