#include "cli/options.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "clperf/files.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

std::pair<std::string, std::string> split_setting(const std::string& text, const char* flag) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw usage_error(fmt::format("{} takes name=value, not \"{}\"", flag, text));
  }
  return {trimmed(text.substr(0, equals)), trimmed(text.substr(equals + 1))};
}

// The item called `wanted`, or else called so in another letter case. Never null.
template <typename Item, typename Name>
const Item* choose(const std::vector<Item>& items, const Name& name_of, const std::string& wanted,
                   const std::string& what) {
  std::vector<std::string> names;
  const Item* found = nullptr;
  for (const Item& item : items) {
    names.push_back(name_of(item));
    if (names.back() == trimmed(wanted) ||
        (found == nullptr && lower_case(names.back()) == lower_case(trimmed(wanted)))) {
      found = &item;
    }
  }
  if (found == nullptr) {
    throw usage_error(fmt::format("there is no {} \"{}\"; choose from: {}", what, wanted,
                                  names.empty() ? "(none)" : join(names)));
  }
  return found;
}

std::string choose_value(const parameter& target, const std::string& text) {
  if (target.takes == parameter::form::file) {
    return text;
  }
  if (target.takes == parameter::form::choice) {
    return *choose(
        target.values, [](const auto& value) { return value; }, text, target.name);
  }
  const std::uint64_t value = text == "0" ? 0 : parse_count(text, target.name);
  if (value < target.least || value > target.most) {
    throw usage_error(fmt::format("{} is {}; give a number from {} to {}", target.name, value,
                                  target.least, target.most));
  }
  return std::to_string(value);
}

// An empty `variant_name` becomes that of the variant which the settings belong to.
settings choose_parameters(const std::vector<parameter>& declared,
                           const std::vector<std::string>& given, std::string& variant_name) {
  settings chosen;
  for (const auto& each : declared) {
    chosen[each.name] = each.values.at(0);
  }
  for (const auto& setting : given) {
    const auto [name, value] = split_setting(setting, "--set");
    const auto& target = *choose(
        declared, [](const auto& p) { return p.name; }, name, "parameter");
    chosen[target.name] = choose_value(target, value);
    if (variant_name.empty()) {
      variant_name = target.variant;
    } else if (!target.variant.empty() && lower_case(trimmed(variant_name)) != target.variant) {
      throw usage_error(fmt::format("only variant {} has the parameter {}, and not {}",
                                    target.variant, target.name, variant_name));
    }
  }
  return chosen;
}

kernel_path choose_path(const std::string& name) {
  using named = std::pair<std::string, kernel_path>;
  const std::vector<named> paths = {
      {"cpu", kernel_path::cpu}, {"gpu", kernel_path::gpu}, {"ptx", kernel_path::ptx}};
  return choose(
             paths, [](const named& path) { return path.first; }, name, "kernel path")
      ->second;
}

// A variable and not a flag, since clperf also runs references that would refuse a new flag.
proof_request choose_proof() {
  using named = std::pair<std::string, proof_request>;
  const std::vector<named> requests = {{"full", proof_request::full},
                                       {"none", proof_request::none},
                                       {"blank-inputs", proof_request::blank_inputs}};
  const char* given = std::getenv("CLPERF_PROOF");
  return choose(
             requests, [](const named& each) { return each.first; },
             given != nullptr ? given : "full", "CLPERF_PROOF")
      ->second;
}

std::string variable(const char* name) {
  const char* given = std::getenv(name);
  return given != nullptr ? given : "";
}

std::uint64_t whole_variable(const char* name) {
  const std::string given = variable(name);
  return given.empty() ? 0 : parse_whole(given, name);
}

// Python's `untimed` module writes the file.
std::vector<variation> variations_in(const std::string& path) {
  using kind = value_choice::kind;
  const std::map<std::string, kind> kinds = {
      {"signs", kind::signs}, {"zeros", kind::zeros}, {"large", kind::large}, {"tiny", kind::tiny}};
  std::vector<variation> found;
  for (const auto& each : nlohmann::json::parse(read_text_file(path))) {
    const auto known = kinds.find(each.at("kind"));
    found.push_back({each.at("size"),
                     {known == kinds.end() ? kind::usual : known->second, each.at("nudge")},
                     each.at("other_guards"),
                     each.at("kind") == "ties",
                     each.at("leave_outputs"),
                     each.at("expected_outputs")});
  }
  return found;
}

options from_environment() {
  options chosen;
  chosen.leave_outputs = variable("CLPERF_LEAVE_OUTPUTS");
  chosen.expected_outputs = variable("CLPERF_EXPECTED_OUTPUTS");
  chosen.known_outputs = variable("CLPERF_KNOWN_OUTPUTS");
  chosen.tells_outlook = !variable("CLPERF_OUTLOOK").empty();
  if (const std::string file = variable("CLPERF_VARIATIONS"); !file.empty()) {
    chosen.variations = variations_in(file);
  }
  chosen.place = whole_variable("CLPERF_PLACE");
  chosen.trial_place = whole_variable("CLPERF_TRIAL_PLACE");
  chosen.fresh_seed = whole_variable("CLPERF_FRESH_SEED");
  return chosen;
}

}  // namespace

std::optional<options> parse_options(const workload& description, int argc,
                                     const char* const* argv) {
  options chosen = from_environment();
  std::string size;
  std::string trials;
  std::string batch = "1";
  std::string threads;
  std::string seed = "1";
  std::string path;
  std::string variant_name;
  std::string type_name = description.types.at(0).type.name();
  std::vector<std::string> given;
  std::vector<std::string> tunings;

  CLI::App app(description.summary, "perf_" + description.name);
  app.add_option("N", size, "Elements: 4096, 4k, 1e6 or 2^20");
  app.add_option("TRIALS", trials, "Trials to run; by default, until the minimum has settled");
  app.add_option("--device", chosen.device, "gpu, cpu, P:D, or part of a name")
      ->envname("CLPERF_DEVICE");
  app.add_option("--variant", variant_name, "Implementation to time; see --list");
  app.add_option("--type", type_name, "Element type; see --list");
  app.add_option("--set", given, "A parameter as name=value; see --list")->allow_extra_args(false);
  app.add_option("--seed", seed, "Seed of the inputs");
  app.add_flag("--cold", chosen.cold, "Evict the cache before each trial");
  app.add_flag("--hold", chosen.hold, "Keep the device busy while each trial is enqueued");
  app.add_option("--budget", chosen.budget_seconds, "Seconds after which no new trial starts");
  app.add_option("--batch", batch, "Runs to a trial, for work near the timer's resolution");
  app.add_option("--threads", threads, "Run work on the CPU with this many pinned threads");
  app.add_option("--kernel-dir", chosen.kernel_dir, "Prefer this folder's kernels and tuning")
      ->check(CLI::ExistingDirectory);
  app.add_option("--kernel-path", path, "Kernels to use: cpu, gpu (portable) or ptx (NVIDIA)");
  app.add_option("--tune", tunings, "A tuning value as name=value")->allow_extra_args(false);
  app.add_option("--json", chosen.json_file, "Write the result, or a listing, to this file");
  app.add_option("--samples", chosen.samples_file, "Write a size,ns row for each trial");
  app.add_option("--dump", chosen.dump_folder, "Write inputs and outputs to this folder as .npy")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--sanitize", chosen.sanitize, "For Oclgrind: no optimising and no guard zones");
  app.add_flag("--list", chosen.list, "List variants, types and parameters");
  app.add_flag("--list-devices", chosen.list_devices, "List the OpenCL devices");
  app.add_flag("--serve", chosen.serve, "Stay alive and run one trial per request on stdin");
  app.set_version_flag("--version", "clperf " CLPERF_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::CallForVersion& version) {
    fmt::print("{}\n", version.what());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw usage_error(fmt::format("{}; see --help", error.what()));
  }

  chosen.size = app.count("N") > 0 ? parse_count(size, "N") : 0;
  chosen.trials = app.count("TRIALS") > 0 ? parse_repeats(trials, "TRIALS") : 0;
  chosen.threads = app.count("--threads") > 0 ? parse_repeats(threads, "--threads") : 0;
  chosen.batch = parse_repeats(batch, "--batch");
  chosen.seed = parse_whole(seed, "--seed");
  constexpr double longest_budget = 86400;
  if (std::isnan(chosen.budget_seconds) || chosen.budget_seconds <= 0 ||
      chosen.budget_seconds > longest_budget) {
    throw usage_error(fmt::format("--budget is {}; give seconds above 0 and up to {}",
                                  chosen.budget_seconds, longest_budget));
  }
  chosen.parameters = choose_parameters(description.parameters, given, variant_name);
  chosen.variant = choose(
      description.variants, [](const auto& v) { return v.name; },
      variant_name.empty() ? description.variants.at(0).name : variant_name, "variant");
  chosen.type = choose(
      description.types, [](const auto& t) { return t.type.name(); }, type_name, "type");
  for (const auto& tuning : tunings) {
    const auto [name, value] = split_setting(tuning, "--tune");
    chosen.tune[name] = parse_whole(value, "--tune " + name);
  }
  chosen.proof = choose_proof();
  if (!path.empty()) {
    chosen.path = choose_path(path);
  }
  return chosen;
}

}  // namespace clperf
