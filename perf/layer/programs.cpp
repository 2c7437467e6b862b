// Follows programs and kernels from their source to their launches.
#include "programs.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>

#include "commands.hpp"
#include "devices.hpp"

namespace clperf::layer {
namespace {

// A kernel whose size changes with every launch must not fill the ledger.
constexpr std::size_t most_geometries = 32;

struct geometry {
  std::vector<std::size_t> global, local;
  std::uint64_t row;
};

/// All kernel objects of one name and origin share one.
struct tally {
  std::vector<geometry> geometries;
  std::uint64_t other_geometries = 0;
};

struct known_kernel {
  kernel_facts facts;
  tally* counts = nullptr;
  std::uint64_t* launches = nullptr;  ///< Of all kernels of its name.
};

// A handle's entry is replaced when the driver hands the handle out again.
struct registry {
  std::unordered_map<cl_program, std::shared_ptr<const origin>> programs;
  std::unordered_map<cl_kernel, known_kernel> kernels;
  std::map<std::pair<std::string, std::size_t>, tally> tallies;
  std::map<std::string, std::uint64_t> launches;
  std::set<std::size_t> described;
  /// By the hash of each binary that the program was handed, which it may load again.
  std::unordered_map<std::size_t, std::shared_ptr<const origin>> binaries;
  std::string extra_options;
};

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

std::shared_ptr<const origin> origin_of(cl_program program) {
  const std::lock_guard lock(tables);
  const auto found = lasting<registry>().programs.find(program);
  return found != lasting<registry>().programs.end()
             ? found->second
             : std::make_shared<origin>(origin{{}, "", false});
}

cl_program remember(cl_program program, origin made) {
  const auto mix = [&](const std::string& text) {
    made.hash = made.hash * 1'000'003 + std::hash<std::string>()(text);
  };
  made.hash = 0;
  mix(made.options);
  for (const unit& each : made.units) {
    mix(each.source);
    mix(each.options);
    std::ranges::for_each(each.headers, mix, &json::text);
  }
  const std::lock_guard lock(tables);
  lasting<registry>().programs[program] = std::make_shared<origin>(std::move(made));
  return program;
}

void remember(cl_kernel kernel, cl_program program) {
  kernel_facts facts{text_info(driver.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
                     origin_of(program)};
  const std::lock_guard lock(tables);
  tally& counts = lasting<registry>().tallies[{facts.name, facts.made_from->hash}];
  std::uint64_t& launches = lasting<registry>().launches[facts.name];
  lasting<registry>().kernels[kernel] = {std::move(facts), &counts, &launches};
}

// A kernel can come from an extension's function, which no layer sees.
known_kernel& known(cl_kernel kernel, std::unique_lock<std::mutex>& lock) {
  auto& kernels = lasting<registry>().kernels;
  while (!kernels.contains(kernel)) {
    lock.unlock();
    remember(kernel, info<cl_program>(driver.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM));
    lock.lock();
  }
  return kernels[kernel];
}

// Only NVIDIA's binaries are text, and asking PoCL for one makes it compile every kernel.
std::string assembly_of(cl_program program, cl_device_id device) {
  constexpr cl_uint nvidia = 0x10DE;
  if (info<cl_uint>(driver.clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID) != nvidia ||
      info<cl_uint>(driver.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES) != 1) {
    return "";
  }
  std::string text(info<std::size_t>(driver.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), 0);
  char* place = text.data();
  driver.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(place), &place, nullptr);
  return text.substr(0, text.find('\0'));
}

void describe_once(const origin& made, cl_kernel kernel, cl_device_id device) {
  if (const std::lock_guard lock(tables); !lasting<registry>().described.insert(made.hash).second) {
    return;
  }
  auto* program = info<cl_program>(driver.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  tell(made.described()
           .add("program", made.hash)
           .add("log",
                text_info(driver.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG))
           .add("assembly", assembly_of(program, device)));
}

// An audit asks for it with CLPERF_SLOWED=KERNEL=MILLIONTHS.
std::uint64_t planted_slowdown(const std::string& kernel) {
  const std::string asked = or_empty(std::getenv("CLPERF_SLOWED"));
  const bool is_named = asked.starts_with(kernel + '=');
  return is_named ? std::strtoull(&asked[kernel.size() + 1], nullptr, 10) : 0;
}

std::uint64_t new_kernel_row(const launch& call, const kernel_facts& facts, std::uint64_t ordinal,
                             bool with_geometry) {
  auto* device = info<cl_device_id>(driver.clGetCommandQueueInfo, call.queue, CL_QUEUE_DEVICE);
  if (book->detailed != 0) {
    describe_once(*facts.made_from, call.kernel, device);
  }
  json entry;
  entry.add("kernel", facts.name)
      .add("of_program", facts.made_from->hash)
      .add("first_launch", ordinal)
      .add("position", position_of(device))
      .add("device", text_info(driver.clGetDeviceInfo, device, CL_DEVICE_NAME));
  if (with_geometry) {
    entry.add("global", call.global).add("local", call.local);
  }
  const auto ask = [&](const char* name, cl_kernel_work_group_info what, auto value) {
    if (driver.clGetKernelWorkGroupInfo(call.kernel, device, what, sizeof(value), &value,
                                        nullptr) == CL_SUCCESS) {
      entry.add(name, value);
    }
  };
  ask("largest_group", CL_KERNEL_WORK_GROUP_SIZE, std::size_t{});
  ask("group_multiple", CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, std::size_t{});
  ask("local_bytes", CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{});
  ask("private_bytes", CL_KERNEL_PRIVATE_MEM_SIZE, cl_ulong{});
  const std::uint64_t row = new_row(entry);
  book->rows[row].slowed_by = planted_slowdown(facts.name);
  return row;
}

// No options and empty ones are not the same to every driver.
cl_int with_extra_options(const char* options, auto compile) {
  const std::string& extra = lasting<registry>().extra_options;
  return extra.empty() ? compile(options) : compile((or_empty(options) + extra).c_str());
}

cl_program from_source(cl_context context, cl_uint count, const char** texts,
                       const std::size_t* lengths, cl_int* status) {
  const counted_call call(setups);
  cl_program program = driver.clCreateProgramWithSource(context, count, texts, lengths, status);
  std::string source;
  for (cl_uint i = 0; program != nullptr && i < count; ++i) {
    source.append(texts[i], strnlen(texts[i], lengths && lengths[i] ? lengths[i] : PTRDIFF_MAX));
  }
  return remember(program, {{{source, "", {}}}, ""});
}

// Returns `status`.
cl_int noting_failure(const char* call, cl_program program, cl_int status) {
  if (status != CL_SUCCESS) {
    const auto count = info<cl_uint>(driver.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
    std::vector<cl_device_id> devices(count);
    driver.clGetProgramInfo(program, CL_PROGRAM_DEVICES, count * sizeof(cl_device_id),
                            devices.data(), nullptr);
    std::string log;
    for (cl_device_id device : devices) {
      log += text_info(driver.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    }
    tell_failure(call, status, log);
  }
  return status;
}

// The driver may call back, and the program make its kernels, before a build returns.
cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*done)(cl_program, void*), void* data) {
  const counted_call call(builds);
  origin made = *origin_of(program);
  // A binary keeps the options that it was made with.
  made.options = made.reloaded ? made.options : or_empty(options);
  remember(program, made);
  return with_extra_options(options, [&](const char* all) {
    return noting_failure("clBuildProgram", program,
                          driver.clBuildProgram(program, count, devices, all, done, data));
  });
}

cl_int compile(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
               cl_uint header_count, const cl_program* headers, const char** names,
               void (*done)(cl_program, void*), void* data) {
  const counted_call call(builds);
  origin made = *origin_of(program);
  for (unit& each : made.units) {
    each = {each.source, or_empty(options), {}};
    for (cl_uint i = 0; headers != nullptr && names != nullptr && i < header_count; ++i) {
      const auto header = origin_of(headers[i]);
      for (const unit& text : header->units) {
        each.headers.push_back(json().add("name", or_empty(names[i])).add("text", text.source));
      }
    }
  }
  remember(program, made);
  return with_extra_options(options, [&](const char* all) {
    return noting_failure("clCompileProgram", program,
                          driver.clCompileProgram(program, count, devices, all, header_count,
                                                  headers, names, done, data));
  });
}

cl_program link(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                cl_uint input_count, const cl_program* inputs, void (*done)(cl_program, void*),
                void* data, cl_int* status) {
  const counted_call call(builds);
  origin made{{}, or_empty(options)};
  for (cl_uint i = 0; inputs != nullptr && i < input_count; ++i) {
    const auto input = origin_of(inputs[i]);
    made.units.insert(made.units.end(), input->units.begin(), input->units.end());
    made.whole = made.whole && input->whole;
  }
  const auto link_with = [&](const char* all, cl_int* outcome) {
    return driver.clLinkProgram(context, count, devices, all, input_count, inputs, done, data,
                                outcome);
  };
  // Some drivers want the extra options here too, and others refuse them.
  if (const std::string& extra = lasting<registry>().extra_options; !extra.empty()) {
    cl_int outcome = CL_SUCCESS;
    cl_program linked = link_with((made.options + extra).c_str(), &outcome);
    if (outcome == CL_SUCCESS) {
      std::fill_n(status, status != nullptr ? 1 : 0, outcome);
      return remember(linked, made);
    }
  }
  return remember(link_with(options, status), made);
}

std::size_t hash_of(const unsigned char* binary, std::size_t bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(binary), bytes});
}

// Only a program for one device is followed.
void note_binary(cl_program program, const unsigned char* binary) {
  const auto bytes = info<std::size_t>(driver.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  if (binary != nullptr && bytes > 0) {
    auto made = origin_of(program);
    const std::lock_guard lock(tables);
    lasting<registry>().binaries[hash_of(binary, bytes)] = std::move(made);
  }
}

// A driver may put off compiling until it is asked for the binary.
cl_int program_info(cl_program program, cl_program_info what, std::size_t room, void* value,
                    std::size_t* size) {
  std::optional<counted_call> call;
  if (what == CL_PROGRAM_BINARY_SIZES || what == CL_PROGRAM_BINARIES) {
    call.emplace(builds).adds_only_time();
  }
  const cl_int status = driver.clGetProgramInfo(program, what, room, value, size);
  if (status == CL_SUCCESS && what == CL_PROGRAM_BINARIES && value != nullptr) {
    note_binary(program, *static_cast<const unsigned char* const*>(value));
  }
  return status;
}

cl_program from_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                       const std::size_t* lengths, const unsigned char** binaries, cl_int* statuses,
                       cl_int* status) {
  const counted_call call(setups);
  cl_program program = driver.clCreateProgramWithBinary(context, count, devices, lengths, binaries,
                                                        statuses, status);
  origin made{{}, "", false};
  if (program != nullptr) {
    const std::lock_guard lock(tables);
    const auto& known = lasting<registry>().binaries;
    if (const auto found = known.find(hash_of(binaries[0], lengths[0])); found != known.end()) {
      made = *found->second;
      made.reloaded = true;
    }
  }
  return remember(program, made);
}

template <auto Create>
cl_program without_source(auto... arguments) {
  const counted_call call(setups);
  return remember((driver.*Create)(arguments...), {{}, "", false});
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
  const counted_call call(setups);
  cl_int own = CL_SUCCESS;
  status = status != nullptr ? status : &own;
  cl_kernel kernel = driver.clCreateKernel(program, name, status);
  if (kernel != nullptr) {
    remember(kernel, program);
  } else {
    tell_failure("clCreateKernel", *status, or_empty(name));
  }
  return kernel;
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  const counted_call call(setups);
  cl_uint own = 0;
  count = count != nullptr ? count : &own;
  const cl_int status = driver.clCreateKernelsInProgram(program, room, kernels, count);
  for (cl_uint i = 0; status == CL_SUCCESS && kernels != nullptr && i < *count; ++i) {
    remember(kernels[i], program);
  }
  return status;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* status) {
  cl_kernel kernel = driver.clCloneKernel(original, status);
  if (kernel != nullptr) {
    remember(kernel, info<cl_program>(driver.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM));
  }
  return kernel;
}

cl_int release_kernel(cl_kernel kernel) {
  if (info<cl_uint>(driver.clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT) == 1) {
    const std::lock_guard lock(tables);
    lasting<registry>().kernels.erase(kernel);
  }
  return driver.clReleaseKernel(kernel);
}

cl_int release_program(cl_program program) {
  if (info<cl_uint>(driver.clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT) == 1) {
    const std::lock_guard lock(tables);
    lasting<registry>().programs.erase(program);
  }
  return driver.clReleaseProgram(program);
}

}  // namespace

json origin::described() const {
  std::vector<json> listed;
  listed.reserve(units.size());
  for (const unit& each : units) {
    listed.push_back(json()
                         .add("source", each.source)
                         .add("options", each.options)
                         .add("headers", each.headers));
  }
  return json().add("units", listed).add("options", options).add("whole", whole);
}

kernel_facts facts_of(cl_kernel kernel) {
  std::unique_lock lock(tables);
  return known(kernel, lock).facts;
}

std::uint64_t row_of(const launch& call) {
  std::unique_lock lock(tables);
  const known_kernel& kernel = known(call.kernel, lock);
  tally& counts = *kernel.counts;
  const std::uint64_t ordinal = ++*kernel.launches;
  for (const geometry& each : counts.geometries) {
    if (std::ranges::equal(each.global, call.global) &&
        std::ranges::equal(each.local, call.local)) {
      return each.row;
    }
  }
  if (counts.other_geometries != 0) {
    return counts.other_geometries;
  }
  const bool has_room = counts.geometries.size() < most_geometries;
  const kernel_facts facts = kernel.facts;
  lock.unlock();
  const std::uint64_t row = new_kernel_row(call, facts, ordinal, has_room);
  lock.lock();
  if (has_room) {
    counts.geometries.push_back(
        {{call.global.begin(), call.global.end()}, {call.local.begin(), call.local.end()}, row});
  } else {
    counts.other_geometries = row;
  }
  return row;
}

void add_build_options(const std::string& options) {
  lasting<registry>().extra_options += ' ' + options;
}

void hook_programs(cl_icd_dispatch& table) {
  using calls = cl_icd_dispatch;
  table.clCreateProgramWithSource = from_source;
  table.clCreateProgramWithBinary = from_binary;
  table.clCreateProgramWithIL = without_source<&calls::clCreateProgramWithIL>;
  table.clCreateProgramWithBuiltInKernels =
      without_source<&calls::clCreateProgramWithBuiltInKernels>;
  table.clBuildProgram = build;
  table.clCompileProgram = compile;
  table.clLinkProgram = link;
  table.clGetProgramInfo = program_info;
  table.clReleaseProgram = release_program;
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = clone_kernel;
  table.clReleaseKernel = release_kernel;
}

}  // namespace clperf::layer
