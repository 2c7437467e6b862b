#include "cli/json_output.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "opencl/devices.hpp"
#include "opencl/tuning.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

using json = nlohmann::ordered_json;

#ifdef __clang__
constexpr const char* compiler = "clang " __clang_version__;
#else
constexpr const char* compiler = "gcc " __VERSION__;
#endif

// A driver's strings and build logs need not be UTF-8.
std::string document(const json& fields) {
  json whole = {{"schema", 1}};
  whole.update(fields);
  return whole.dump(-1, ' ', false, json::error_handler_t::replace);
}

json to_json(const device_info& device) {
  return {{"key", device.key},
          {"name", device.name},
          {"platform", device.platform},
          {"driver", device.driver},
          {"type", device.type},
          {"index", device.index},
          {"vendor", device.vendor},
          {"site", site_name()},
          {"compute_units", device.compute_units},
          {"memory_bytes", device.global_bytes},
          {"allocation_bytes", device.max_allocation_bytes},
          {"tuning_files", tuning_files(device, best_path(device))},
          {"fp64", device.fp64},
          {"pci_bus", device.pci_bus.value_or(-1)},
          {"pci_domain", device.pci_domain},
          {"serial", device.serial},
          {"former_key", slug(device.amd_architecture)}};
}

json to_json(const output_record& output) {
  return {{"name", output.name},
          {"constant", output.constant ? json(true) : json()},
          {"may_be_rounding", output.may_be_rounding ? json(true) : json()},
          {"form", output.form},
          {"exact", output.exact},
          {"blank", output.blank},
          {"picture", output.picture},
          {"scalar",
           "uif"[static_cast<int>(output.scalar.kind)] + std::to_string(output.scalar.bytes)}};
}

json to_json(const size_plan& sizes) {
  return {{"gate", sizes.gate}, {"sweep_start", sizes.sweep_start}, {"sweep_end", sizes.sweep_end}};
}

json to_json(const parameter& declared) {
  using form = parameter::form;
  const form takes = declared.takes;
  return {{"takes", takes == form::choice   ? "choice"
                    : takes == form::number ? "number"
                                            : "file"},
          {"least", declared.least},
          {"most", declared.most},
          {"implied", declared.implied},
          {"variant", declared.variant}};
}

}  // namespace

std::string result_json(const device_info& device, const record& result) {
  json parameters = json::object();
  for (const auto& [name, value] : result.parameters) {
    parameters[name] = value;
  }
  json fields = {{"case", result.case_name()},
                 {"workload", result.workload},
                 {"variant", result.variant},
                 {"type", result.type},
                 {"size", result.size},
                 {"params", parameters},
                 {"outcome", name_of(result.outcome)},
                 {"message", result.message},
                 {"bytes", result.bytes},
                 {"items", result.items}};
  if (result.outcome == outcome::ok) {
    fields.update({{"min_ns", *std::min_element(result.samples.begin(), result.samples.end())},
                   {"samples_ns", result.samples},
                   {"device_samples_ns", result.device_samples},
                   {"sample_sizes", result.sample_sizes},
                   {"verified", result.verified},
                   {"build_ns", result.build_time},
                   {"verify_ns", result.verify_time}});
  }
  if (result.outcome == outcome::ok && result.batch > 1) {
    fields["batch_means_ns"] = result.batch_means;
  }
  if (result.outcome == outcome::ok || result.checked_by_reference) {
    fields["checked"] = !result.verified              ? "none"
                        : result.checked_by_reference ? "reference"
                                                      : "host";
  }
  for (const output_record& each : result.outputs) {
    fields["outputs"].push_back(to_json(each));
  }
  if (result.written) {
    fields["written"] = *result.written;
  }
  if (result.census) {
    fields["census"] = {{"scalars", result.census->scalars},
                        {"written", result.census->written},
                        {"not_finite", result.census->not_finite}};
  }
  fields["drew"] = result.drew_floats ? "floats" : result.drew_integers ? "integers" : "nothing";
  if (result.blanked) {
    fields["blanked"] = true;
  }
  if (result.held) {
    fields["held"] = true;
  }
  fields.update({{"buffer_bytes", result.buffer_bytes},
                 {"scratch_bytes", result.scratch_bytes},
                 {"seed", result.seed},
                 {"cold", result.cold},
                 {"batch", result.batch},
                 {"threads", result.threads},
                 {"cpus", result.cpus},
                 {"compiler", compiler},
                 {"kernel_path", result.path},
                 {"tuning_entry", result.tuning.entry},
                 {"tuning_source", result.tuning.source},
                 {"tuning_files", result.tuning.files},
                 {"tuning", result.tuning.values},
                 {"tuning_candidates", result.tuning.candidates},
                 {"warnings", result.warnings}});
  return document({{"device", to_json(device)}, {"results", json::array({fields})}});
}

std::string workload_json(const workload& description) {
  json types = json::object();
  for (const auto& each : description.types) {
    types[each.type.name()] = each.type.bytes;
  }
  json variants = json::array();
  for (const auto& each : description.variants) {
    variants.push_back({{"name", each.name},
                        {"on_host", each.runs_on == host_backend},
                        {"gated", each.gated},
                        {"missing", each.missing},
                        {"limits", each.limits}});
  }
  json parameters = json::object();
  json rules = json::object();
  for (const auto& each : description.parameters) {
    parameters[each.name] = each.values;
    rules[each.name] = to_json(each);
  }
  return document({{"name", description.name},
                   {"summary", description.summary},
                   {"types", types},
                   {"variants", variants},
                   {"parameters", parameters},
                   {"rules", rules},
                   {"buffers_times", description.buffers_times},
                   {"also_gate", description.also_gate},
                   {"buffers", description.buffers},
                   {"cpu_sizes", to_json(description.cpu_sizes)},
                   {"gpu_sizes", to_json(description.gpu_sizes)}});
}

std::string devices_json(const std::vector<device_info>& devices, const device_info* selected) {
  json listed = json::array();
  for (const auto& device : devices) {
    listed.push_back(to_json(device));
  }
  return document({{"devices", listed}, {"selected", selected != nullptr ? selected->index : ""}});
}

}  // namespace clperf
