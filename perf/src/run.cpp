// An executable's main job: from the command line to printed lines and an exit code.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

#include "case_run.hpp"
#include "devices.hpp"
#include "host.hpp"
#include "json_output.hpp"
#include "serve.hpp"
#include "text.hpp"

namespace clperf {
namespace {

constexpr int exit_usage = 2;

// "-" is stdout.
void write_json(const std::string& path, const std::string& json) {
  if (path == "-") {
    fmt::print("{}\n", json);
  } else if (!(std::ofstream(path) << json << std::endl)) {
    throw usage_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
}

// A kernel on a CPU device crashes the process itself.
void exit_as_broken(int signal) {
  const char* line = signal == SIGSEGV   ? "broken: crashed with SIGSEGV\n"
                     : signal == SIGBUS  ? "broken: crashed with SIGBUS\n"
                     : signal == SIGABRT ? "broken: crashed with SIGABRT\n"
                                         : "broken: crashed with SIGILL or SIGTRAP\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, line, std::strlen(line));
  _exit(static_cast<int>(outcome::broken));
}

void list_workload(const workload& description, const options& chosen) {
  if (!chosen.json_file.empty()) {
    write_json(chosen.json_file, workload_json(description));
    return;
  }
  std::vector<std::string> variants;
  for (const auto& each : description.variants) {
    variants.push_back(each.name + (each.missing.empty() ? "" : " (needs " + each.missing + ")"));
  }
  std::vector<std::string> types;
  for (const auto& each : description.types) {
    types.push_back(each.type.name());
  }
  fmt::print("{}: {}\nvariants: {}\ntypes: {}\n", description.name, description.summary,
             join(variants), join(types));
  for (const auto& each : description.parameters) {
    fmt::print("--set {}: {}\n", each.name, join(each.values));
  }
}

void list_devices(const options& chosen) {
  const auto devices = find_devices();
  const bool none = devices.empty() && trimmed(chosen.device).empty();
  const device_info* selected = none ? nullptr : &select_device(devices, chosen.device);
  if (!chosen.json_file.empty()) {
    write_json(chosen.json_file, devices_json(devices, selected));
    return;
  }
  for (const auto& device : devices) {
    fmt::print("{} {} ({}){}\n", device.index, device.name, device.type,
               &device == selected ? " *" : "");
  }
}

void print_result(const record& result) {
  if (result.outcome != outcome::ok) {
    return;
  }
  const auto least_ms = [](const std::vector<nanoseconds>& samples) {
    return static_cast<double>(*std::min_element(samples.begin(), samples.end())) / 1e6;
  };
  // Scripts search for "time:", so no other line may contain it.
  fmt::print("case: {}\ntrials: {}\n", result.case_name(), result.samples.size());
  if (result.build_time > 0) {
    fmt::print("build: {:.1f} ms\n", static_cast<double>(result.build_time) / 1e6);
  }
  if (!result.device_samples.empty()) {
    fmt::print("on device: {:.6f} ms\n", least_ms(result.device_samples));
  }
  fmt::print("time: {:.6f} ms\n", least_ms(result.samples));
}

int measure(const workload& description, const options& chosen) {
  std::FILE* replies = chosen.serve ? take_over_stdout() : nullptr;
  const bool prints = !chosen.serve && chosen.json_file != "-";
  if (chosen.threads > 0) {
    limit_threads(chosen.threads);
  }
  const auto devices = find_devices();
  device_info device;
  std::optional<record> result;
  try {
    device = select_device(devices, chosen.device);
  } catch (const unsupported& error) {
    result = describe_case(description, chosen, device);
    result->outcome = outcome::skipped;
    result->message = error.what();
  }

  if (!result) {
    record crashed = describe_case(description, chosen, device);
    if (!chosen.json_file.empty() && chosen.json_file != "-") {
      // What a reader finds if this process never gets further.
      crashed.message = "the process ended without a result";
      write_json(chosen.json_file, result_json(device, crashed));
    }
    if (prints) {
      fmt::print("size: {}\ndevice: {}\n", crashed.size, device.name);
      std::fflush(stdout);
    }
    for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGTRAP}) {
      std::signal(signal, exit_as_broken);
    }
    result = run_case(description, chosen, device, replies);
  }

  for (const auto& warning : result->warnings) {
    fmt::print(stderr, "warning: {}\n", warning);
  }
  if (result->outcome != outcome::ok) {
    fmt::print(stderr, "{}: {}\n", name_of(result->outcome), result->message);
  }
  if (!chosen.json_file.empty()) {
    write_json(chosen.json_file, result_json(device, *result));
  }
  if (prints) {
    print_result(*result);
  }
  if (replies != nullptr) {
    send_line(replies, "result " + result_json(device, *result));
  }
  return static_cast<int>(result->outcome);
}

}  // namespace

int run(const workload& description, int argc, const char* const* argv) {
  try {
    const auto chosen = parse_options(description, argc, argv);
    if (chosen && chosen->list) {
      list_workload(description, *chosen);
    } else if (chosen && chosen->list_devices) {
      list_devices(*chosen);
    } else if (chosen) {
      return measure(description, *chosen);
    }
    return 0;
  } catch (const usage_error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return exit_usage;
  } catch (const std::exception& error) {
    fmt::print(stderr, "broken: {}\n", error.what());
    return static_cast<int>(outcome::broken);
  }
}

}  // namespace clperf
