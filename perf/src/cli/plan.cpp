#include "cli/plan.hpp"

#include <nlohmann/json.hpp>

#include "clperf/files.hpp"

namespace clperf {
namespace {

// NumPy's code, such as "f4".
element_type type_from(const std::string& code) {
  return {static_cast<element_type::family>(std::string_view("uif").find(code.at(0))),
          std::stoul(code.substr(1))};
}

planned_step step_from(const nlohmann::json& from) {
  planned_step step{
      from.at("kernel"), from.at("global"), from.at("local"), from.at("lists_arguments"), {}};
  for (const auto& each : from.at("arguments")) {
    step.arguments.push_back({each.at("name"), each.at("kind"), each.at("type"), each.at("value"),
                              each.at("local_bytes")});
  }
  return step;
}

}  // namespace

plan load_plan(const std::string& path) {
  try {
    const auto from = nlohmann::json::parse(read_text_file(path));
    plan made{from.at("name"),
              type_from(from.at("type")),
              from.at("parameters"),
              from.at("source_name"),
              from.at("source"),
              from.at("options"),
              {},
              {},
              from.at("bytes"),
              from.at("items"),
              from.at("needs_fp64"),
              from.at("verify")};
    for (const auto& each : from.at("buffers")) {
      made.buffers.push_back({each.at("name"), type_from(each.at("type")), each.at("scalars"),
                              each.at("lanes"), each.at("initial"), each.at("expected"),
                              each.at("restored"), each.at("rtol"), each.at("atol")});
    }
    for (const auto& each : from.at("steps")) {
      made.steps.push_back(step_from(each));
    }
    return made;
  } catch (const nlohmann::json::exception& error) {
    throw usage_error(path + " is not a plan of this build; give manifests to `clperf run` (" +
                      error.what() + ")");
  }
}

}  // namespace clperf
