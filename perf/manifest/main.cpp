// clperf_manifest PLAN [the arguments of any perf_* executable]: measures a case of a manifest.
// Without a PLAN, which is a whole path, it is the control workload.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <string_view>
#include <utility>

#include "arguments.hpp"
#include "case/reference_outputs.hpp"
#include "cli/session.hpp"
#include "clperf/clperf.hpp"
#include "contents.hpp"
#include "control.hpp"
#include "fences.hpp"
#include "opencl/devices.hpp"
#include "signature.hpp"

namespace {

using namespace clperf;

struct case_buffers {
  buffer_map used;
  buffer_map originals;  ///< Of those that are restored.
};

bool has_fences(const state& state, const plan& planned) {
  return !planned.overruns.empty() && state.device().type == "cpu";
}

void give_contents(state& state, const planned_buffer& planned, const any_buffer& buffer) {
  load_contents(planned.initial, buffer);
  if (!planned.fresh.empty()) {
    state.renew(buffer, [files = planned.fresh, buffer](std::uint64_t seed) {
      load_contents(files[seed % files.size()], buffer);
    });
  }
}

case_buffers make_buffers(state& state, const plan& whole) {
  case_buffers buffers;
  for (const planned_buffer& planned : whole.buffers) {
    const any_buffer made = planned.image ? state.image(planned.name, *planned.image)
                            : has_fences(state, whole)
                                ? fenced(state, planned, whole.overruns, buffers.used.size())
                                : state.guarded(planned.name, planned.type, planned.scalars);
    buffers.used[planned.name] = made;
    if (planned.initial.empty()) {
      state.poison_before_last_trial(made);
    } else if (planned.restored) {
      const any_buffer original = state.temporary(planned.type, planned.scalars);
      give_contents(state, planned, original);
      buffers.originals[planned.name] = original;
      state.before_each_trial([=] { made.storage().copy(original.storage(), made.bytes()); });
    } else {
      give_contents(state, planned, made);
    }
  }
  return buffers;
}

void check_against_formula(const planned_buffer& planned, const any_buffer& result) {
  try {
    check_output(planned, result);
  } catch (const wrong_result&) {
    if (!planned.if_wrong.empty()) {
      save_output({planned.name, result, planned.element_bytes, planned.fields}, planned.if_wrong);
    }
    throw;
  }
}

void verify_buffers(state& state, const plan& planned, case_buffers& buffers) {
  const bool has_inputs = std::ranges::any_of(planned.buffers, [](const planned_buffer& each) {
    return !each.initial.empty() && !each.matches_reference;
  });
  for (const planned_buffer& each : planned.buffers) {
    const any_buffer& result = buffers.used.at(each.ends_in);
    if (!each.expected.empty()) {
      state.verify([&] { check_against_formula(each, result); });
    } else if (each.matches_reference) {
      state.verify_against_reference({each.name, result, each.element_bytes, each.fields,
                                      each.allowed, each.picture, buffers.originals[each.ends_in],
                                      !has_inputs});
    } else if (!each.initial.empty() && !each.restored) {
      check_unchanged(each, result);
    }
  }
}

void run_plan(state& state, const plan& planned, const std::string& text) {
  if (planned.needs_fp64 && !state.device().fp64) {
    throw unsupported(state.device().name + " has no double precision");
  }
  const auto source =
      state.build(planned.source_name, text, "-cl-kernel-arg-info " + planned.options);
  if (!planned.signatures.empty()) {
    write_signatures(*source, state.device(), planned.signatures);
  }
  // Each has a kernel object of its own, so that no argument is set while the clock runs.
  std::vector<std::pair<kernel, launch_range>> launches;
  for (const planned_step& step : planned.steps) {
    auto& [built, range] = launches.emplace_back(source->kernel(step.kernel),
                                                 launch_range::of(step.global, step.local));
    std::ranges::copy(step.offset, range.offset.begin());
    check_signature(step, built.untyped().parameters());
  }
  case_buffers buffers = make_buffers(state, planned);
  argument_setter setter(state, buffers.used);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    setter.set_all(launches[i].first, planned.steps[i]);
  }

  state.moves_bytes(planned.bytes);
  state.handles_items(planned.items);
  bool unarmed = has_fences(state, planned);
  state.measure([&] {
    if (std::exchange(unarmed, false)) {
      arm_fences();
    }
    for (const std::size_t i : planned.order) {
      launches[i].first.untyped().enqueue(launches[i].second);
    }
  });

  if (planned.verify) {
    verify_buffers(state, planned, buffers);
  } else {
    state.leave_unverified();
  }
}

// Makes the driver open all that it needs to compile and run a kernel that no cache has seen.
void exercise_driver(state& state) {
  const std::uint32_t fresh = std::random_device()();
  const auto result = state.output<std::uint32_t>(1);
  const auto source = fmt::format(
      "kernel void k(global uint* x) {{ *x = {}U + (uint)sin(0.0f * get_global_id(0)); }}", fresh);
  const kernel built = state.build("a fresh program", source)->kernel("k");
  state.measure([&] { built.launch(1, result); });
  state.verify(result, [&](std::size_t) { return fresh; });
}

int run_command(session& process, int argc, const char* const* argv) {
  const bool has_plan = argc > 1 && argv[1][0] == '/';
  workload description{.name = "manifest", .buffers = 0, .one_queue = true};
  try {
    if (argc > 1 && std::string_view(argv[1]) == "--exercise-driver") {
      description.types = {{type_of<std::uint32_t>, exercise_driver}};
      return run_in(process, description, argc - 1, argv + 1);
    }
    if (argc > 1 && std::string_view(argv[1]) == "--hold-drivers") {
      find_devices();
      while (std::getchar() != EOF) {
      }
      return 0;
    }
    if (!has_plan) {
      return run_in(process, control_workload(), argc, argv);
    }
    const std::vector<plan> plans = load_plans(argv[1]);
    const plan& planned = plans.at(0);
    std::size_t runs = 0;
    description.name = planned.name;
    description.shares_process = planned.overruns.empty();
    description.types = {
        {planned.type, [&](state& state) { run_plan(state, plans.at(runs++), planned.source); }}};
    for (const auto& [name, value] : planned.parameters) {
      description.parameters.push_back({name, {value}});
    }
    return run_in(process, description, argc - 1, argv + 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}

}  // namespace

int main(int argc, char** argv) {
  session process(argc, argv);
  return process.run(
      [&](int count, const char* const* words) { return run_command(process, count, words); });
}
