// An executable's main job: from the command line to printed lines and an exit code.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "case/case_run.hpp"
#include "cli/json_output.hpp"
#include "cli/serve.hpp"
#include "cli/session.hpp"
#include "opencl/devices.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

constexpr int exit_usage = 2;

// Tells clperf that this file takes the harness's flags, without its having to be run. An ELF
// note survives `strip` and the linker's removal of unused sections.
struct elf_note {
  std::uint32_t name_bytes = sizeof(name);
  std::uint32_t description_bytes = 0;
  std::uint32_t type = 1;
  char name[24] = "clperf-harness-protocol";
};
[[gnu::used, gnu::section(".note.clperf"), gnu::aligned(4)]] const elf_note harness_mark;

// "-" is stdout.
void write_lines(const std::string& path, const std::string& text) {
  if (path == "-") {
    fmt::print("{}\n", text);
  } else if (!(std::ofstream(path) << text << '\n' << std::flush)) {
    throw usage_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
}

// A slip of the hand must not cost a file. `beginning` is that of what the option writes, without
// white space. Tuning and baselines begin like a result, but no option writes them.
void refuse_overwriting(const char* option, const std::filesystem::path& path,
                        const char* beginning) {
  std::error_code failure;
  const bool is_stream = path.parent_path() == "/dev" || path.parent_path() == "/dev/fd";
  if (path == "-" || is_stream || !std::filesystem::is_regular_file(path, failure)) {
    return;
  }
  std::string start(512, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  std::erase_if(start, [](unsigned char letter) { return std::isspace(letter) != 0; });
  const bool is_stored = start.find(R"("entries":)") != std::string::npos ||
                         start.find(R"("recordings":)") != std::string::npos;
  if (!start.empty() && (!start.starts_with(beginning) || is_stored)) {
    throw usage_error(fmt::format(
        "{0} takes the name of a file to write, and {1} holds something that {0} did not write; "
        "name another file",
        option, path.string()));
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
    write_lines(chosen.json_file, workload_json(description));
    return;
  }
  std::vector<std::string> variants;
  variants.reserve(description.variants.size());
  for (const auto& each : description.variants) {
    variants.push_back(each.name + (each.missing.empty() ? "" : " (needs " + each.missing + ")"));
  }
  std::vector<std::string> types;
  types.reserve(description.types.size());
  for (const auto& each : description.types) {
    types.push_back(each.type.name());
  }
  fmt::print("{}: {}\nvariants: {}\ntypes: {}\n", description.name, description.summary,
             join(variants), join(types));
  for (const auto& each : description.parameters) {
    const std::string others = each.takes == parameter::form::number
                                   ? fmt::format(", or any from {} to {}", each.least, each.most)
                               : each.takes == parameter::form::file ? ", or a file"
                                                                     : "";
    fmt::print("--set {}: {}{}{}\n", each.name, join(each.values), others,
               each.variant.empty() ? "" : " (variant " + each.variant + ")");
  }
}

void list_devices(const options& chosen) {
  const auto devices = find_devices();
  const bool none = devices.empty() && trimmed(chosen.device).empty();
  const device_info* selected = none ? nullptr : &select_device(devices, chosen.device);
  if (!chosen.json_file.empty()) {
    write_lines(chosen.json_file, devices_json(devices, selected));
    return;
  }
  for (const auto& device : devices) {
    fmt::print("{} {} ({}){}\n", device.index, device.name, device.type,
               &device == selected ? " *" : "");
  }
}

std::string sample_rows(const record& result) {
  std::string rows = "size,ns";
  for (std::size_t i = 0; i < result.samples.size(); ++i) {
    rows +=
        fmt::format("\n{},{}", result.sample_sizes.empty() ? result.size : result.sample_sizes[i],
                    result.samples[i]);
  }
  return rows;
}

void print_result(const record& result) {
  const auto ms = [](const std::vector<nanoseconds>& samples, double percent) {
    return static_cast<double>(perf_timer::percentile_of(samples, percent)) / 1e6;
  };
  // Scripts search for "time:", so no other line may contain it.
  fmt::print("case: {}\ntrials: {}\n", result.case_name(), result.samples.size());
  if (result.build_time > 0) {
    fmt::print("build: {:.1f} ms\n", static_cast<double>(result.build_time) / 1e6);
  }
  fmt::print("percentiles (ms): min={:.6f}", ms(result.samples, 0));
  for (const double percent : {25., 50., 75., 90., 99., 99.9}) {
    fmt::print(" p{:g}={:.6f}", percent, ms(result.samples, percent));
  }
  fmt::print(" max={:.6f} count={}\n", ms(result.samples, 100), result.samples.size());
  if (!result.device_samples.empty()) {
    fmt::print("on device: {:.6f} ms\n", ms(result.device_samples, 0));
  }
  fmt::print("{}time: {:.6f} ms\n", result.verified ? "" : "unverified\n", ms(result.samples, 0));
}

// In one process, since starting one takes far longer than a small run.
void run_variations(const workload& description, options chosen, const device_info& device,
                    std::FILE* replies) {
  shared_setup shared;
  chosen.proof = proof_request::none;
  for (const variation& each : chosen.variations) {
    chosen.varied = each;
    chosen.size = each.size;
    chosen.leave_outputs = each.leave_outputs;
    chosen.expected_outputs = each.expected_outputs;
    const record result = run_case(description, chosen, device, nullptr, &shared);
    send_line(replies, "result " + result_json(device, result));
  }
}

int measure(session& process, const workload& description, const options& chosen) {
  std::FILE* replies = chosen.serve ? process.replies() : nullptr;
  const bool prints = !chosen.serve && chosen.json_file != "-";
  process.prepare_driver(description, chosen);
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
      write_lines(chosen.json_file, result_json(device, crashed));
    }
    if (prints) {
      fmt::print("size: {}\ndevice: {}\n", crashed.size, device.name);
      std::fflush(stdout);
    }
    for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGTRAP}) {
      std::signal(signal, exit_as_broken);
    }
    if (replies != nullptr && !chosen.variations.empty()) {
      run_variations(description, chosen, device, replies);
      return 0;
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
    write_lines(chosen.json_file, result_json(device, *result));
  }
  if (!chosen.samples_file.empty() && result->outcome == outcome::ok) {
    write_lines(chosen.samples_file, sample_rows(*result));
  }
  if (prints && result->outcome == outcome::ok) {
    print_result(*result);
  }
  if (replies != nullptr) {
    send_line(replies, "result " + result_json(device, *result));
  }
  return static_cast<int>(result->outcome);
}

}  // namespace

int run_in(session& process, const workload& description, int argc, const char* const* argv) {
  try {
    const auto chosen = parse_options(description, argc, argv);
    if (chosen) {
      refuse_overwriting("--json", chosen->json_file, R"({"schema":)");
      refuse_overwriting("--samples", chosen->samples_file, "size,ns");
    }
    if (chosen && chosen->list) {
      list_workload(description, *chosen);
    } else if (chosen && chosen->list_devices) {
      list_devices(*chosen);
    } else if (chosen) {
      return measure(process, description, *chosen);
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

int run(const workload& description, int argc, const char* const* argv) {
  session process(argc, argv);
  return process.run([&](int count, const char* const* words) {
    return run_in(process, description, count, words);
  });
}

}  // namespace clperf
