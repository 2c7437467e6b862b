#include <fmt/core.h>

#include <algorithm>

#include "case/case_run.hpp"
#include "opencl/tuning.hpp"

namespace clperf {

std::shared_ptr<program> state::program(const std::string& file, const defines& macros) {
  const std::string name = file + ".cl";
  return build(name, kernel_files(kernel_dir()).source(name), as_options(macros));
}

std::shared_ptr<program> state::build(const std::string& name, const std::string& source,
                                      const std::string& options) {
  const nanoseconds began = perf_timer::steady_now();
  // Optimising would remove or merge the accesses to check, and Oclgrind cannot run what becomes of
  // `restrict` in an inlined function.
  const char* plain = run_->chosen.sanitize ? " -cl-opt-disable -Drestrict= -D__restrict=" : "";
  // A workload may be timing the build itself.
  if (run_->plan.timed) {
    auto fresh = run_->opencl().build(name, source, options + plain);
    run_->building_in_run += perf_timer::steady_now() - began;
    return fresh;
  }
  auto& built = run_->programs[options + '\n' + source];
  if (!built) {
    built = run_->opencl().build(name, source, options + plain);
    run_->result.build_time += perf_timer::steady_now() - began;
  }
  return built;
}

kernel state::kernel(const std::string& name, const defines& macros) {
  return program(name, macros)->kernel(name);
}

void state::enqueue_copy(const any_buffer& from, const any_buffer& to) {
  run_->opencl().enqueue_copy(from.storage(), to.storage(), from.bytes());
}

void* state::queue() { return run_->opencl().share_queue(); }
void* state::context() { return run_->opencl().context(); }

void state::enqueue(const std::function<void(void*, void*)>& command) {
  run_->opencl().enqueue(command);
}

void state::use_tuning(const std::string& entry) {
  const auto files = tuning_files(device(), path());
  run_->stored_tuning = load_tuning(kernel_files(run_->chosen.kernel_dir), files, entry);
  run_->result.tuning.files = files;
  run_->result.tuning.entry = entry;
  run_->result.tuning.source = run_->chosen.tune.empty() ? run_->stored_tuning.source : "--tune";
}

std::size_t state::tunable(const std::string& name, std::size_t fallback,
                           const std::vector<std::size_t>& candidates) {
  if (run_->result.tuning.entry.empty()) {
    use_tuning(run_->result.workload + "/" + run_->result.type);
  }
  std::size_t value = fallback;
  for (const auto* values : {&std::as_const(run_->stored_tuning.values), &run_->chosen.tune}) {
    if (const auto found = values->find(name); found != values->end()) {
      value = found->second;
    }
  }
  if (value != fallback && std::count(candidates.begin(), candidates.end(), value) == 0) {
    std::string allowed;
    for (const std::size_t candidate : candidates) {
      allowed += fmt::format(" {}", candidate);
    }
    throw usage_error(fmt::format("tuning value {} is {} in {}; choose from:{}", name, value,
                                  run_->result.tuning.source, allowed));
  }
  run_->result.tuning.values[name] = value;
  run_->result.tuning.candidates[name] = candidates;
  return value;
}

}  // namespace clperf
