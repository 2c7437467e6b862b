#include "clperf/state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "case_run.hpp"
#include "host.hpp"
#include "opencl.hpp"
#include "serve.hpp"
#include "tuning.hpp"

namespace clperf {
namespace {

opencl& opencl_of(const case_run& run) {
  auto* backend = dynamic_cast<opencl*>(run.backend.get());
  if (backend == nullptr) {
    throw std::logic_error(fmt::format("variant {} does not run on OpenCL", run.result.variant));
  }
  return *backend;
}

// Books `count` elements against the case's memory. Returns their bytes in whole 32-bit words,
// so that `memory::fill` covers them.
std::size_t reserve(case_run& run, element_type type, std::size_t count) {
  if (count > (run.capacity - std::min(run.capacity, run.result.buffer_bytes)) / type.bytes) {
    throw unsupported(fmt::format(
        "the case does not fit: it needs {} more elements of {}, with {} of {} bytes in use", count,
        type.name(), run.result.buffer_bytes, run.capacity));
  }
  run.result.buffer_bytes += count * type.bytes;
  return std::max<std::size_t>(4, (count * type.bytes + 3) / 4 * 4);
}

void fill(const any_buffer& buffer, std::uint32_t word) {
  buffer.storage().fill(word, (buffer.bytes() + 3) / 4 * 4);
}

void require_measured(const case_run& run, const char* call) {
  if (run.measured_at == 0) {
    throw std::logic_error(fmt::format("the workload called {} before measure", call));
  }
}

trial_plan plan_for(case_run& run, work timed) {
  const auto reset = [&run] {
    for (const work& step : run.resets) {
      step();
    }
    if (run.chosen.cold) {
      run.backend->evict_cache();
    }
  };
  const auto poison = [&run] {
    for (const auto& output : run.outputs) {
      fill(output, poison_word);
    }
  };
  return {.timed = std::move(timed),
          .reset = reset,
          .before_last = poison,
          .trials = run.chosen.trials,
          .budget = static_cast<nanoseconds>(run.chosen.budget_seconds * 1e9),
          .batch = run.chosen.batch};
}

}  // namespace

std::size_t state::size() const { return run_->result.size; }
const std::string& state::variant() const { return run_->result.variant; }
const device_info& state::device() const { return run_->device; }
kernel_path state::path() const { return run_->path; }

const std::string& state::parameter(const std::string& name) const {
  for (const auto& [declared, value] : run_->result.parameters) {
    if (declared == name) {
      return value;
    }
  }
  throw std::logic_error(fmt::format("the workload declares no parameter {}", name));
}

std::uint64_t state::next_seed() { return scramble(run_->chosen.seed) + ++run_->seeds_drawn; }

any_buffer state::allocate(element_type type, std::size_t count) {
  return {run_->backend->allocate(reserve(*run_, type, count)), type, count};
}

any_buffer state::restored_copy(const any_buffer& original) {
  any_buffer copy = allocate(original.type(), original.size());
  before_each_trial([=] { copy.storage().copy(original.storage(), original.bytes()); });
  return copy;
}

any_buffer state::scratch(element_type type, std::size_t count) {
  any_buffer buffer = allocate(type, count);
  fill(buffer, 0);
  run_->result.scratch_bytes += buffer.bytes();
  return buffer;
}

any_buffer state::host_buffer(element_type type, std::size_t count, host_memory kind) {
  const std::size_t bytes = reserve(*run_, type, count);
  if (bytes > available_host_bytes()) {
    throw unsupported(fmt::format("{} bytes do not fit in the host's free memory", bytes));
  }
  return {kind == host_memory::pinned ? opencl_of(*run_).allocate_pinned(bytes)
                                      : allocate_on_host(bytes),
          type, count};
}

void state::poison_before_last_trial(const any_buffer& output) { run_->outputs.push_back(output); }

std::shared_ptr<program> state::program(const std::string& file, const defines& macros) {
  // Some drivers print a count of warnings to stderr, with no way to read them.
  std::string options = "-w";
  for (const auto& [name, value] : macros) {
    options += fmt::format(" -D{}={}", name, value);
  }
  const nanoseconds began = perf_timer::steady_now();
  const std::string name = file + ".cl";
  auto built =
      opencl_of(*run_).build(name, kernel_files(run_->chosen.kernel_dir).source(name), options);
  run_->result.build_time += perf_timer::steady_now() - began;
  return built;
}

kernel state::kernel(const std::string& name, const defines& macros) {
  return program(name, macros)->kernel(name);
}

void state::enqueue_copy(const any_buffer& from, const any_buffer& to) {
  opencl_of(*run_).enqueue_copy(from.storage(), to.storage(), from.bytes());
}

void* state::queue() { return opencl_of(*run_).share_queue(); }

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

void state::moves_bytes(std::uint64_t bytes) { run_->result.bytes = bytes; }
void state::handles_items(std::uint64_t items) { run_->result.items = items; }
void state::before_each_trial(work reset) { run_->resets.push_back(std::move(reset)); }

void state::measure(work timed) {
  case_run& run = *run_;
  record& result = run.result;
  if (run.measured_at != 0) {
    throw std::logic_error("the workload called measure twice");
  }
  for (const auto& [name, value] : run.chosen.tune) {
    if (!result.tuning.values.contains(name)) {
      throw usage_error(fmt::format("{} has no tuning value {}", result.case_name(), name));
    }
  }
  run.plan = plan_for(run, std::move(timed));

  std::optional<pinning> pinned;
  if (run.chosen.threads > 0 &&
      (run.device.type == "cpu" || run.chosen.variant->runs_on == host_backend)) {
    result.threads = run.chosen.threads;
    result.cpus = pinned.emplace(run.chosen.threads).cpus();
  }
  perf_timer timer(run.backend.get());
  if (run.replies != nullptr) {
    serve(timer, run.plan, std::cin, run.replies);
  } else {
    timer.run(run.plan);
  }
  result.batch = run.plan.batch;
  result.samples = timer.samples();
  result.device_samples = timer.device_samples();
  if (const std::string warning = timer.clock_warning(); !warning.empty()) {
    result.warnings.push_back(warning);
  }
  run.measured_at = perf_timer::steady_now();
}

void state::rerun() {
  require_measured(*run_, "rerun");
  run_->plan.before_last();
  perf_timer(run_->backend.get()).run_untimed(run_->plan);
}

void state::begin_verifying() {
  require_measured(*run_, "verify");
  run_->verified = true;
}

}  // namespace clperf
