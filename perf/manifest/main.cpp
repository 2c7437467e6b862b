// clperf_manifest PLAN [the arguments of any perf_* executable]: measures a case of a manifest.
#include <fmt/core.h>

#include <map>
#include <random>
#include <string_view>

#include "clperf/clperf.hpp"
#include "contents.hpp"
#include "signature.hpp"

namespace {

using namespace clperf;
using buffer_map = std::map<std::string, any_buffer>;

any_buffer make_buffer(state& state, const planned_buffer& planned) {
  any_buffer made = state.guarded(planned.name, planned.type, planned.scalars);
  if (planned.initial.empty()) {
    state.poison_before_last_trial(made);
  } else if (planned.restored) {
    const any_buffer original = state.temporary(planned.type, planned.scalars);
    load_initial(planned, original);
    state.before_each_trial([=] { made.storage().copy(original.storage(), made.bytes()); });
  } else {
    load_initial(planned, made);
  }
  return made;
}

void set_arguments(const kernel& built, const planned_step& step, const buffer_map& buffers) {
  for (unsigned i = 0; i < step.arguments.size(); ++i) {
    const planned_argument& given = step.arguments[i];
    const void* handle = given.kind == "buffer" ? buffers.at(given.name).handle() : nullptr;
    try {
      if (given.kind == "buffer") {
        built.untyped().set_argument(i, static_cast<const void*>(&handle), sizeof(handle));
      } else if (given.kind == "local") {
        built.untyped().set_argument(i, nullptr, given.local_bytes);
      } else {
        built.untyped().set_argument(i, given.value.data(), given.value.size());
      }
    } catch (const std::runtime_error& error) {
      throw usage_error(fmt::format(R"(argument "{}" is {} = "{}", and {})", given.name, given.kind,
                                    given.type, error.what()));
    }
  }
}

void run_plan(state& state, const plan& planned) {
  if (planned.needs_fp64 && !state.device().fp64) {
    throw unsupported(state.device().name + " has no double precision");
  }
  const auto source =
      state.build(planned.source_name, planned.source, "-cl-kernel-arg-info " + planned.options);
  std::vector<std::pair<kernel, launch_range>> launches;
  for (const planned_step& step : planned.steps) {
    launches.emplace_back(source->kernel(step.kernel), launch_range::of(step.global, step.local));
    check_signature(step, launches.back().first.untyped().parameters());
  }
  buffer_map buffers;
  for (const planned_buffer& each : planned.buffers) {
    buffers[each.name] = make_buffer(state, each);
  }
  for (std::size_t i = 0; i < launches.size(); ++i) {
    set_arguments(launches[i].first, planned.steps[i], buffers);
  }

  state.moves_bytes(planned.bytes);
  state.handles_items(planned.items);
  state.measure([&] {
    for (const auto& [built, range] : launches) {
      built.untyped().enqueue(range);
    }
  });

  if (!planned.verify) {
    state.leave_unverified();
    return;
  }
  for (const planned_buffer& each : planned.buffers) {
    if (!each.expected.empty()) {
      state.verify([&] { check_output(each, buffers.at(each.name)); });
    } else if (!each.initial.empty() && !each.restored) {
      check_unchanged(each, buffers.at(each.name));
    }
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

}  // namespace

int main(int argc, char** argv) {
  const bool has_plan = argc > 1 && argv[1][0] != '-';
  workload description{.name = "manifest", .buffers = 0, .one_queue = true};
  try {
    if (argc > 1 && std::string_view(argv[1]) == "--exercise-driver") {
      description.types = {{type_of<std::uint32_t>, exercise_driver}};
      return run(description, argc - 1, argv + 1);
    }
    if (!has_plan) {
      description.types = {
          {type_of<float>,
           [](state&) { throw usage_error("give manifests to `clperf run`, which starts this"); }}};
      return run(description, argc, argv);
    }
    const plan planned = load_plan(argv[1]);
    description.name = planned.name;
    description.types = {{planned.type, [&](state& state) { run_plan(state, planned); }}};
    for (const auto& [name, value] : planned.parameters) {
      description.parameters.push_back({name, {value}});
    }
    return run(description, argc - 1, argv + 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
