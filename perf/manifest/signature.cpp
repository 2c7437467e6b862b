#include "signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "support/text.hpp"

namespace clperf {
namespace {

// Such as "uint4". Empty for a typedef or a struct, whose meaning the driver does not give.
std::string built_in_type(std::string type) {
  std::erase_if(type, [](char letter) { return letter == '*' || letter == ' '; });
  if (type.starts_with("unsigned")) {
    type = type == "unsigned" ? "uint" : "u" + type.substr(std::string("unsigned").size());
  }
  const std::string scalar = type.substr(0, type.find_first_of("123468"));
  for (const char* known : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                            "half", "float", "double"}) {
    if (scalar == known && type.find_first_not_of("123468", scalar.size()) == std::string::npos) {
      return type;
    }
  }
  return {};
}

std::string declaration(const kernel_parameter& declared) {
  return trimmed((declared.space == "private" ? "" : declared.space) + " " + declared.type + " " +
                 declared.name);
}

bool fits(const planned_argument& given, const kernel_parameter& declared) {
  if (declared.type.starts_with("image") && declared.type.ends_with("_t")) {
    return given.kind == "image" && given.type + "_t" == declared.type;
  }
  // A typedef can hide an image or a sampler, which the driver then refuses or takes.
  if (given.kind == "image" || given.kind == "sampler") {
    return built_in_type(declared.type).empty() && !declared.type.ends_with('*');
  }
  const std::string kind = declared.type == "sampler_t"  ? "sampler"
                           : declared.space == "private" ? "scalar"
                           : declared.space == "local"   ? "local"
                                                         : "buffer";
  const std::string type = built_in_type(declared.type);
  // An array of scalars may be read as vectors.
  const bool as_vectors =
      kind != "scalar" && type.substr(0, type.find_first_of("123468")) == given.type;
  return declared.space.empty() ||
         (kind == given.kind &&
          (type.empty() || built_in_type(given.type).empty() || type == given.type || as_vectors));
}

template <typename T, typename Query, typename Subject>
T asked(const Query& query, cl_kernel kernel, Subject subject, cl_uint name) {
  T value{};
  query(kernel, subject, name, sizeof(value), &value, nullptr);
  return value;
}

const char* access_of(cl_kernel kernel, cl_uint index) {
  const auto access =
      asked<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  const auto qualifiers =
      asked<cl_bitfield>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  return access == CL_KERNEL_ARG_ACCESS_READ_ONLY       ? "read"
         : access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY    ? "write"
         : (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0 ? "const"
                                                        : "any";
}

}  // namespace

void write_signatures(program& built, const device_info& device, const std::string& path) {
  std::ofstream file(path);
  auto* id = static_cast<cl_device_id>(device.id);
  for (const std::string& name : built.kernel_names()) {
    const kernel each = built.kernel(name);
    auto* handle = static_cast<cl_kernel>(each.untyped().handle());
    const auto required = asked<std::array<std::size_t, 3>>(clGetKernelWorkGroupInfo, handle, id,
                                                            CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    file << fmt::format(
        "kernel\t{}\t{}\t{}\t{}\t{}\t{}\n", name,
        asked<cl_ulong>(clGetKernelWorkGroupInfo, handle, id, CL_KERNEL_LOCAL_MEM_SIZE),
        each.max_work_group(), required[0], required[1], required[2]);
    cl_uint index = 0;
    for (const kernel_parameter& declared : each.untyped().parameters()) {
      file << fmt::format("parameter\t{}\t{}\t{}\t{}\n", declared.name, declared.type,
                          declared.space, access_of(handle, index++));
    }
  }
}

void check_signature(const planned_step& step, const std::vector<kernel_parameter>& declared) {
  std::vector<std::string> theirs(declared.size());
  std::transform(declared.begin(), declared.end(), theirs.begin(), declaration);
  std::vector<std::string> ours;
  ours.reserve(step.arguments.size());
  for (const auto& given : step.arguments) {
    ours.push_back(given.name);
  }
  const std::string signature = fmt::format("{}({})", step.kernel, join(theirs));
  if (ours.size() != theirs.size()) {
    throw usage_error(fmt::format("{} takes {} arguments, and the manifest gives {}: {}", signature,
                                  theirs.size(), ours.size(), join(ours)));
  }
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const planned_argument& given = step.arguments[i];
    if (!fits(given, declared[i])) {
      throw usage_error(fmt::format(R"(argument "{}" is {} = "{}", but parameter {} of {} is `{}`)",
                                    given.name, given.kind, given.type, i + 1, step.kernel,
                                    theirs[i]));
    }
    // A step that lists its arguments may swap them on purpose, as between two passes.
    const auto namesake = std::find_if(declared.begin(), declared.end(),
                                       [&](const auto& other) { return other.name == given.name; });
    if (!step.lists_arguments && namesake != declared.end() && namesake->name != declared[i].name) {
      throw usage_error(fmt::format("argument \"{}\" is number {} in the manifest, and {} in {}",
                                    given.name, i + 1, namesake - declared.begin() + 1, signature));
    }
  }
}

}  // namespace clperf
