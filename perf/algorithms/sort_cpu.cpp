#include <algorithm>

#include "sort_job.hpp"

namespace clperf::tuned {
namespace {

using std::uint32_t;
using std::uint64_t;

// Up to here, starting the launches of a parallel sort costs more than a second core gains.
constexpr std::size_t most_serial = std::size_t{1} << 17U;

struct cpu_chunks {
  cpu_chunks(state& state, uint64_t n)
      : size(std::clamp(divide_up(n, per_unit * state.device().compute_units), smallest, largest)),
        range(tiling{}.groups(divide_up(n, size))),
        counts(state.scratch(type_of<uint32_t>, range.global[0] * digits)) {}

  static constexpr std::size_t smallest = std::size_t{1} << 16U;
  static constexpr std::size_t largest = std::size_t{1} << 31U;
  static constexpr std::size_t per_unit = 16;
  uint64_t size;
  launch_range range;
  any_buffer counts;
};

std::shared_ptr<program> build_for_cpu(state& state, const sort_job& job, const std::string& file,
                                       defines macros = {}) {
  std::size_t line = state.tunable("line", 64, {16, 32, 64, 128});
  const std::size_t gathered_bytes = job.keys.type().bytes + (job.values ? sizeof(uint32_t) : 0);
  while (line > 8 && digits * (line * gathered_bytes + 24) > state.device().local_bytes) {
    line /= 2;
  }
  macros.emplace("LINE", std::to_string(line));
  return job.build(state, file, {.width = 32 / job.keys.type().bytes}, std::move(macros));
}

work sort_pairs_on_cpu(state& state, const sort_job& job) {
  const uint64_t n = job.keys.size();
  const auto built = build_for_cpu(state, job, "sort_cpu_pairs");
  const sides both(state, job.keys, job.values);
  if (n <= most_serial) {
    return [=, serial = built->kernel("sort_serial")] {
      serial.launch(tiling{}.groups(1), static_cast<uint32_t>(n), both.keys[0], both.keys[1],
                    both.values[0], both.values[1]);
    };
  }
  return [=, chunks = cpu_chunks(state, n), passes = job.passes(), count = built->kernel("count"),
          scatter = built->kernel("scatter")] {
    for (uint32_t pass = 0; pass < passes; ++pass) {
      const uint32_t from = pass % 2;
      count.launch(chunks.range, n, chunks.size, pass, both.keys[from], chunks.counts);
      scatter.launch(chunks.range, n, chunks.size, pass, both.keys[from], both.keys[1 - from],
                     both.values[from], both.values[1 - from], chunks.counts);
    }
  };
}

work sort_keys_on_cpu(state& state, const sort_job& job) {
  constexpr uint64_t samples = 4096;
  constexpr std::size_t plan_bytes = 12 << 10U;
  const uint64_t n = job.keys.size();
  // More would not stay in a core's cache. Drivers keep a little for themselves.
  const uint64_t local_bytes = std::min<uint64_t>(state.device().local_bytes, 1U << 20U) - 1024;
  const auto built = build_for_cpu(state, job, "sort_cpu_keys",
                                   {{"SAMPLES", std::to_string(samples)},
                                    {"PLAN_BYTES", std::to_string(plan_bytes)},
                                    {"LOCAL_BYTES", std::to_string(local_bytes)}});
  const auto serial_sort = [finish = built->kernel("finish")](const sides& of) {
    finish.launch(tiling{}.groups(1), uint64_t{of.keys[0].size()}, any_buffer(), any_buffer(),
                  of.keys[0], of.keys[1]);
  };
  const sides both(state, job.keys, {});
  if (n <= most_serial) {
    return [=] { serial_sort(both); };
  }
  const sides sample(state, state.scratch(job.keys.type(), samples), {});
  const any_buffer plan = state.scratch(type_of<uint32_t>, plan_bytes / sizeof(uint32_t));
  const any_buffer starts = state.scratch(type_of<uint64_t>, digits + 1);
  const auto units = static_cast<uint32_t>(state.device().compute_units);
  return [=, chunks = cpu_chunks(state, n), draw = built->kernel("draw"),
          make_plan = built->kernel("make_plan"), count = built->kernel("count"),
          scatter = built->kernel("scatter"), finish = built->kernel("finish")] {
    draw.launch(tiling{}.groups(1), n, both.keys[0], sample.keys[0]);
    serial_sort(sample);
    make_plan.launch(tiling{}.groups(1), sample.keys[0], units, plan);
    count.launch(chunks.range, n, chunks.size, plan, both.keys[0], chunks.counts);
    scatter.launch(chunks.range, n, chunks.size, plan, both.keys[0], both.keys[1], chunks.counts,
                   starts);
    finish.launch(tiling{}.groups(digits), n, plan, starts, both.keys[0], both.keys[1]);
  };
}

}  // namespace

work sort_on_cpu(state& state, const sort_job& job) {
  return job.values ? sort_pairs_on_cpu(state, job) : sort_keys_on_cpu(state, job);
}

}  // namespace clperf::tuned
