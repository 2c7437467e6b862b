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
  planned_step step{from.at("kernel"), from.at("global"),          from.at("local"),
                    from.at("offset"), from.at("lists_arguments"), {}};
  for (const auto& each : from.at("arguments")) {
    step.arguments.push_back(
        {each.at("name"), each.at("kind"), each.at("type"), each.value("buffer", ""),
         each.value("value", std::vector<std::uint32_t>()), each.value("bytes", std::size_t{0}),
         each.value("start", std::size_t{0})});
  }
  return step;
}

std::optional<double> number_if_any(const nlohmann::json& from) {
  return from.is_null() ? std::nullopt : std::optional(from.get<double>());
}

planned_buffer buffer_from(const nlohmann::json& from) {
  planned_buffer made{from.at("name"),
                      type_from(from.at("type")),
                      from.at("scalars"),
                      from.at("element_bytes"),
                      {},
                      {},
                      from.at("picture"),
                      from.at("initial"),
                      from.at("expected"),
                      from.at("if_wrong"),
                      from.at("restored"),
                      from.at("matches_reference"),
                      from.at("ends_in"),
                      {number_if_any(from.at("rtol")), number_if_any(from.at("atol"))},
                      from.at("fresh")};
  for (const auto& each : from.at("fields")) {
    made.fields.push_back(
        {each.at("name"), type_from(each.at("type")), each.at("offset"), each.at("lanes")});
  }
  if (const auto& image = from.at("image"); !image.is_null()) {
    made.image = {image.at("kind"),   image.at("order"), image.at("channel"),
                  image.at("region"), made.type,         made.fields.at(0).lanes};
  }
  return made;
}

plan plan_from(const nlohmann::json& from) {
  plan made{from.at("name"),
            type_from(from.at("type")),
            from.at("parameters"),
            from.at("source_name"),
            from.at("source"),
            from.at("options"),
            {},
            {},
            from.at("order"),
            from.at("bytes"),
            from.at("items"),
            from.at("needs_fp64"),
            from.at("verify"),
            from.value("signatures", ""),
            from.value("overruns", "")};
  for (const auto& each : from.at("buffers")) {
    made.buffers.push_back(buffer_from(each));
  }
  for (const auto& each : from.at("steps")) {
    made.steps.push_back(step_from(each));
  }
  return made;
}

}  // namespace

std::vector<plan> load_plans(const std::string& path) {
  try {
    std::vector<plan> made;
    for (const auto& each : nlohmann::json::parse(read_text_file(path))) {
      made.push_back(plan_from(each));
    }
    return made;
  } catch (const nlohmann::json::exception& error) {
    throw usage_error(path + " is not a plan of this build; give manifests to `clperf run` (" +
                      error.what() + ")");
  }
}

}  // namespace clperf
