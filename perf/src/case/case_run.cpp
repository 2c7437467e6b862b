#include "case/case_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/heap_scatter.hpp"
#include "opencl/devices.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

const char* name_of(kernel_path path) {
  return path == kernel_path::cpu ? "cpu" : path == kernel_path::gpu ? "gpu" : "ptx";
}

void require_support(const options& chosen, const device_info& device) {
  const variant& chosen_variant = *chosen.variant;
  if (!chosen_variant.missing.empty()) {
    throw unsupported(fmt::format("this build has no variant {}: CMake did not find {}",
                                  chosen_variant.name, chosen_variant.missing));
  }
  settings axes = chosen.parameters;
  axes["type"] = chosen.type->type.name();
  for (const auto& [name, value] : axes) {
    const auto limit = chosen_variant.limits.find(name);
    if (limit != chosen_variant.limits.end() &&
        std::count(limit->second.begin(), limit->second.end(), value) == 0) {
      throw unsupported(fmt::format("variant {} takes only {} {}", chosen_variant.name, name,
                                    join(limit->second)));
    }
  }
  if (chosen.type->type == type_of<double> && chosen_variant.runs_on == opencl_backend &&
      !device.fp64) {
    throw unsupported(device.name + " has no double precision");
  }
  if (chosen.path == kernel_path::ptx && best_path(device) != kernel_path::ptx) {
    throw unsupported(device.name + " cannot run the ptx kernels");
  }
}

// An output with no formula counts only if it was compared, and holds something.
void settle_outputs(case_run& run) {
  record& result = run.result;
  std::vector<std::string> uncompared;
  for (const output_record& each : result.outputs) {
    if (!each.blank.empty()) {
      result.warnings.push_back(
          fmt::format("{} is {}, so it checks nothing", each.name, each.blank));
    } else if (each.compared) {
      result.checked_by_reference = true;
    } else {
      uncompared.push_back(each.name);
    }
  }
  if (!run.mismatch.empty()) {
    result.checked_by_reference = true;
    throw wrong_result(run.mismatch);
  }
  if (!uncompared.empty()) {
    result.message = fmt::format("no reference was there to compare {} with", join(uncompared));
  }
  if (!run.verified_on_host && !result.checked_by_reference) {
    result.verified = false;
    result.message =
        "unverified: " + (uncompared.empty() ? result.warnings.back() : result.message);
  }
}

void run_and_verify(const workload& description, case_run& run) {
  state workload_state(run);
  run.capacity = run.backend->capacity();
  const std::uint64_t times =
      description.buffers_times.empty() ? 1 : workload_state.number(description.buffers_times);
  const double one_buffer = static_cast<double>(run.result.size) *
                            static_cast<double>(times * run.chosen.type->type.bytes);
  const double needed = description.buffers * one_buffer;
  if (needed > static_cast<double>(run.capacity)) {
    throw unsupported(fmt::format("the case does not fit: it needs {:.0f} bytes, and there are {}",
                                  needed, run.capacity));
  }
  if (description.buffers >= 1 && run.chosen.variant->runs_on == opencl_backend &&
      one_buffer > static_cast<double>(run.device.max_allocation_bytes)) {
    throw unsupported(fmt::format("a buffer of {:.0f} bytes is over the device's limit of {}",
                                  one_buffer, run.device.max_allocation_bytes));
  }
  // Starting the driver has used up the holes that there were.
  scatter_heap();
  run.chosen.type->body(workload_state);
  if (!run.verified) {
    throw std::logic_error(run.measured_at == 0 ? "the workload never called measure"
                                                : "the workload never called verify");
  }
  settle_outputs(run);
  run.result.verify_time = perf_timer::steady_now() - run.measured_at;
}

}  // namespace

const char* name_of(outcome value) {
  switch (value) {
    case outcome::ok:
      return "ok";
    case outcome::wrong:
      return "wrong";
    case outcome::skipped:
      return "skipped";
    case outcome::broken:
      break;
  }
  return "broken";
}

opencl& case_run::opencl() const {
  auto* found = dynamic_cast<clperf::opencl*>(backend.get());
  if (found == nullptr) {
    throw std::logic_error(fmt::format("variant {} does not run on OpenCL", result.variant));
  }
  return *found;
}

std::string record::case_name() const {
  std::string name = fmt::format("{}/{}/{}/{}", workload, variant, type, size);
  for (const auto& [parameter, value] : parameters) {
    name += fmt::format("/{}=", parameter);
    for (const char letter : value) {
      name += letter == '/' ? "%2F" : letter == '%' ? "%25" : std::string(1, letter);
    }
  }
  return name;
}

record describe_case(const workload& description, const options& chosen,
                     const device_info& device) {
  const bool on_gpu = device.type == "gpu" && chosen.variant->runs_on != host_backend;
  const size_plan& sizes = on_gpu ? description.gpu_sizes : description.cpu_sizes;
  record result;
  result.workload = description.name;
  result.variant = chosen.variant->name;
  result.type = chosen.type->type.name();
  result.size = chosen.size > 0 ? chosen.size : sizes.gate.back();
  for (const auto& each : description.parameters) {
    const std::string& value = chosen.parameters.at(each.name);
    if ((each.variant.empty() || each.variant == result.variant) &&
        !(each.implied && value == each.values.front())) {
      result.parameters.emplace_back(each.name, value);
    }
  }
  result.items = result.size;
  result.seed = chosen.seed;
  result.cold = chosen.cold;
  result.held = chosen.hold;
  result.path = name_of(chosen.path.value_or(best_path(device)));
  return result;
}

record run_case(const workload& description, const options& chosen, const device_info& device,
                std::FILE* replies, shared_setup* shared) {
  record result = describe_case(description, chosen, device);
  const auto fail = [&](outcome how, const std::string& message) {
    result.outcome = how;
    result.message = message;
  };
  try {
    require_support(chosen, device);
    shared_setup own;
    shared_setup& setup = shared != nullptr ? *shared : own;
    if (!setup.backend) {
      setup.backend = chosen.variant->runs_on(device);
    }
    case_run run{
        chosen,        device,        result, replies, chosen.path.value_or(best_path(device)),
        setup.backend, setup.programs};
    run_and_verify(description, run);
    result.outcome = outcome::ok;
  } catch (const usage_error&) {
    throw;
  } catch (const wrong_result& error) {
    fail(outcome::wrong, error.what());
  } catch (const unsupported& error) {
    fail(outcome::skipped, error.what());
  } catch (const std::bad_alloc&) {
    fail(outcome::skipped, "the case does not fit in host memory");
  } catch (const std::exception& error) {
    fail(outcome::broken, error.what());
  } catch (...) {
    fail(outcome::broken, "the workload threw something that is not a std::exception");
  }
  return result;
}

}  // namespace clperf
