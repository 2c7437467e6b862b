#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "algorithms.hpp"
#include "tiling.hpp"

namespace clperf::tuned {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr std::size_t digits = 256;

// The input, and a spare of the same size. Pass p reads side p % 2, so the last writes the input.
struct sides {
  sides(state& state, const any_buffer& input_keys, const any_buffer& input_values)
      : keys{input_keys, state.scratch(input_keys.type(), input_keys.size())},
        values{input_values, input_values ? state.scratch(input_values.type(), input_values.size())
                                          : any_buffer()} {}

  std::array<any_buffer, 2> keys;
  std::array<any_buffer, 2> values;
};

struct sort_job {
  const any_buffer& keys;
  const any_buffer& values;

  [[nodiscard]] uint32_t passes() const { return static_cast<uint32_t>(keys.type().bytes); }
  [[nodiscard]] bool wide() const { return keys.size() > std::numeric_limits<uint32_t>::max(); }

  std::shared_ptr<program> build(state& state, const std::string& file, const tiling& tile,
                                 defines macros) const {
    using family = element_type::family;
    macros.insert({{"PAIRS", values ? "1" : "0"},
                   {"SIGNED", keys.type().kind == family::signed_integer ? "1" : "0"},
                   {"FLOATING", keys.type().kind == family::floating_point ? "1" : "0"}});
    const element_type bits{family::unsigned_integer, keys.type().bytes};
    macros = kernel_defines(state, bits, tile, 2 * (keys.bytes() + values.bytes()), macros);
    return file == "sort_onesweep" ? program_between_groups(state, file, macros)
                                   : state.program(file, macros);
  }
};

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
  const auto built = build_for_cpu(state, job, "sort_cpu_keys",
                                   {{"INDEX", job.wide() ? "ulong" : "uint"},
                                    {"SAMPLES", std::to_string(samples)},
                                    {"PLAN_BYTES", std::to_string(plan_bytes)}});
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

std::size_t small_sort_bytes(const sort_job& job) {
  const std::size_t per_value = job.values ? sizeof(std::uint16_t) + sizeof(uint32_t) : 0;
  return std::bit_ceil(job.keys.size()) * (job.keys.type().bytes + per_value);
}

work sort_small(state& state, const sort_job& job) {
  const std::size_t slots = std::max<std::size_t>(2, std::bit_ceil(job.keys.size()));
  tiling tile{.work_group = std::min<std::size_t>(slots / 2, 1024)};
  const kernel built = build_fitted(state, tile, [&] {
    return job.build(state, "sort_small", tile, {{"SLOTS", std::to_string(slots)}})
        ->kernel("sort_small");
  });
  return [=, keys = job.keys, values = job.values] {
    built.launch(tile.groups(1), static_cast<uint32_t>(keys.size()), keys, values);
  };
}

// Returns a function that enqueues the histogram into one of the two sets of `starts`.
auto histogram_launcher(state& state, const sort_job& job, const any_buffer& starts) {
  const bool is_ptx = state.path() == kernel_path::ptx;
  tiling tile{.work_group = is_ptx ? 1024U : 256U,
              .width = 16 / job.keys.type().bytes,
              .items = is_ptx ? 2U : 4U};
  // As many copies of the counts as fill the banks of local memory, and fit beside their sum.
  constexpr std::size_t banks = 32;
  const std::size_t copy_bytes = job.passes() * digits * sizeof(uint32_t);
  std::size_t copies = banks / job.passes();
  while (copies > 1 && (copies + 2) * copy_bytes > state.device().local_bytes) {
    copies /= 2;
  }
  const kernel built = build_fitted(state, tile, [&] {
    return job.build(state, "sort_histogram", tile, {{"COPIES", std::to_string(copies)}})
        ->kernel("histogram");
  });
  const uint64_t n = job.keys.size();
  const std::size_t resident = (is_ptx ? 2 : 4) * state.device().compute_units;
  // A group counts in 32 bits.
  const std::size_t groups =
      std::min(divide_up(n, tile.size()), std::max(resident, (n >> 31U) + 1));
  return [=, keys = job.keys](uint32_t set) {
    built.launch(tile.groups(groups), n, keys, starts, set,
                 static_cast<uint32_t>(starts.size() / 2));
  };
}

work sort_onesweep(state& state, const sort_job& job, schedule order) {
  const bool is_ptx = state.path() == kernel_path::ptx;
  const uint64_t n = job.keys.size();
  const bool wide = job.wide();
  // The most keys for which two groups' registers still fit a compute unit.
  const std::size_t items = job.values && job.keys.type().bytes == 8 ? 30 : 36;
  tiling tile{
      .work_group = is_ptx ? state.tunable("work_group", 256, {256, 320, 384, 512})
                           : state.tunable("work_group", 256, {64, 128, 256}),
      .items = state.tunable("items", items, {8, 12, 14, 16, 18, 20, 24, 28, 30, 32, 36, 38})};
  const std::size_t tuned_lanes = is_ptx ? 32 : state.tunable("lanes", 32, {8, 16, 32, 64});
  const std::size_t lanes = order.lone_lanes ? 1 : tuned_lanes;
  const defines macros = look_back_defines(
      order, {{"INDEX", wide ? "ulong" : "uint"},
              {"MOST_LANES", std::to_string(lanes)},
              {"MOST_SECTOR", std::to_string(state.tunable("sector", 8, {1, 4, 8}))},
              {"LOOK_AHEAD", std::to_string(state.tunable("look_ahead", 1, {1, 2, 4, 8, 16}))}});
  const kernel sweep = build_fitted(
      state, tile,
      [&] { return job.build(state, "sort_onesweep", tile, macros)->kernel("onesweep"); },
      [&] {
        const std::size_t rounds = job.keys.type().bytes / sizeof(uint32_t);
        const std::size_t staged = tile.work_group * divide_up(tile.items, rounds) * rounds;
        const std::size_t tables = divide_up(tile.work_group, lanes) + (wide ? 2 : 1);
        return (std::max(staged, 2 * digits) + tables * digits + 8) * sizeof(uint32_t);
      });

  const uint64_t portion = std::max<std::size_t>(1, order.portion / tile.size()) * tile.size();
  const uint32_t passes = job.passes();
  const auto set_size = static_cast<uint32_t>((divide_up(n, portion) + 1) * passes * digits);
  const sides both(state, job.keys, job.values);
  const any_buffer starts = state.scratch(type_of<uint64_t>, std::size_t{2} * set_size);
  const any_buffer status = state.scratch(type_of<uint32_t>, divide_up(n, tile.size()) * digits);
  const auto histogram = histogram_launcher(state, job, starts);

  return [=, sorts = std::make_shared<uint32_t>(0)] {
    const uint32_t set = (*sorts)++ % 2;
    histogram(set);
    for (uint32_t pass = 0; pass < passes; ++pass) {
      const uint32_t from = pass % 2;
      for (uint64_t first = 0; first < n; first += portion) {
        const auto count = static_cast<uint32_t>(std::min(portion, n - first));
        const auto starts_at = static_cast<uint32_t>(set * std::size_t{set_size} +
                                                     (first / portion * passes + pass) * digits);
        sweep.launch(tile.groups(divide_up(count, tile.size())), both.keys[from],
                     both.keys[1 - from], both.values[from], both.values[1 - from], first, count,
                     pass, starts, starts_at, status);
      }
    }
  };
}

}  // namespace

work scheduled_sort(state& state, const any_buffer& keys, const any_buffer& values,
                    schedule order) {
  constexpr std::size_t most_small = 2048;
  const sort_job job{keys, values};
  const kernel_path path = state.path();
  if (path != kernel_path::cpu && keys.size() <= most_small &&
      small_sort_bytes(job) < state.device().local_bytes) {
    return sort_small(state, job);
  }
  const std::string name = path == kernel_path::cpu   ? "sort_cpu"
                           : path == kernel_path::gpu ? "sort_gpu"
                                                      : "sort_ptx";
  state.use_tuning(tuning_entry(state, name + (values ? "/pairs" : "/keys"), keys));
  if (path != kernel_path::cpu) {
    return sort_onesweep(state, job, order);
  }
  return values ? sort_pairs_on_cpu(state, job) : sort_keys_on_cpu(state, job);
}

work sort(state& state, const any_buffer& keys, const any_buffer& values) {
  return scheduled_sort(state, keys, values, {});
}

}  // namespace clperf::tuned
