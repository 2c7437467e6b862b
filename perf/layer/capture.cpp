// Saves one launch. CLPERF_CAPTURE_KERNEL names the kernel, CLPERF_CAPTURE_LAUNCH counts its
// launches from 1, and CLPERF_CAPTURE_FOLDER takes the memory, as N.before and N.after for argument
// N. The kernel * asks for a survey. With CLPERF_CAPTURE_SOURCE set, binaries are refused, so that
// a program passes over its cache.
#include "capture.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "arguments.hpp"
#include "ledger.hpp"

namespace clperf::layer {
namespace {

struct capturing {
  std::string kernel, folder;
  std::uint64_t launch = 0;
};

// The driver reads straight into the file, so nothing here has to wait for it.
cl_int save(cl_command_queue queue, const memory& each, const std::string& name) {
  const std::string path = lasting<capturing>().folder + '/' + name;
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  const bool has_room = posix_fallocate(file, 0, static_cast<off_t>(each.bytes)) == 0;
  void* place = mmap(nullptr, each.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (!has_room || place == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    return CL_OUT_OF_HOST_MEMORY;
  }
  return start_reading(queue, each, place);
}

cl_int save_all(const launch& call, const std::vector<memory>& memories, const char* moment,
                const std::string& prefix = "") {
  cl_int status = hold_back(call);
  for (const memory& each : memories) {
    status = std::min(status, save(call.queue, each, prefix + std::to_string(each.index) + moment));
  }
  return std::min(status, driver.clEnqueueBarrierWithWaitList(call.queue, 0, nullptr, nullptr));
}

void tell_saved(cl_event /*event*/, cl_int status, void* /*data*/) {
  tell(json().add("saved", status));
}

// Waiting here would never end if the launch waits for an event that the program has yet to set.
void tell_when_saved(cl_command_queue queue) {
  if (may_wait()) {
    tell_saved(nullptr, driver.clFinish(queue), nullptr);
    return;
  }
  cl_event last = nullptr;
  driver.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &last);
  driver.clSetEventCallback(last, CL_COMPLETE, tell_saved, nullptr);
  driver.clFlush(queue);
}

void tell_captured(const launch& call, const kernel_arguments& given, const json& more) {
  std::array<char, PATH_MAX> folder{};
  const kernel_facts facts = facts_of(call.kernel);
  tell(facts.made_from->described()
           .add("captured", facts.name)
           .add("folder", getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "")
           .add("offset", call.offset)
           .add("global", call.global)
           .add("local", call.local)
           .add("arguments", given.described)
           .add("reaches_shared", given.reaches_shared)
           .add("place", more));
}

cl_program refuse_binary(cl_context /*context*/, cl_uint count, const cl_device_id* /*devices*/,
                         const std::size_t* /*lengths*/, const unsigned char** /*binaries*/,
                         cl_int* statuses, cl_int* status) {
  std::fill_n(statuses, statuses != nullptr ? count : 0, CL_INVALID_BINARY);
  std::fill_n(status, status != nullptr ? 1 : 0, CL_INVALID_BINARY);
  return nullptr;
}

}  // namespace

bool is_captured(const launch& call) {
  const capturing& wanted = lasting<capturing>();
  return wanted.launch != 0 && facts_of(call.kernel).name == wanted.kernel &&
         ++book->launches_seen == wanted.launch;
}

bool captures_all() { return lasting<capturing>().kernel == "*"; }

void capture_inputs(const launch& call, const kernel_arguments& given, json more,
                    const std::string& prefix) {
  tell_captured(call, given, more.add("prefix", prefix));
  if (const cl_int status = save_all(call, given.memories, ".before", prefix)) {
    tell_saved(nullptr, status, nullptr);
  } else {
    tell_when_saved(call.queue);
  }
}

cl_int capture(const launch& call, const std::function<cl_int()>& submit) {
  const kernel_arguments given = arguments_of(call.kernel);
  const std::vector<memory>& memories = given.memories;
  tell_captured(call, given, json());
  const cl_int before = save_all(call, memories, ".before");
  const cl_int status = submit();
  if (const cl_int worst = std::min({before, status, save_all(call, memories, ".after")})) {
    tell_saved(nullptr, worst, nullptr);
  } else {
    tell_when_saved(call.queue);
  }
  return status;
}

void hook_capture(cl_icd_dispatch& table) {
  const char* kernel = std::getenv("CLPERF_CAPTURE_KERNEL");
  const char* launch = std::getenv("CLPERF_CAPTURE_LAUNCH");
  const char* folder = std::getenv("CLPERF_CAPTURE_FOLDER");
  if (kernel == nullptr || folder == nullptr) {
    return;
  }
  capturing& wanted = lasting<capturing>();
  wanted.kernel = kernel;
  wanted.folder = folder;
  wanted.launch = launch != nullptr ? std::strtoull(launch, nullptr, 10) : 0;
  follow_arguments(table);
  if (std::getenv("CLPERF_CAPTURE_SOURCE") != nullptr) {
    table.clCreateProgramWithBinary = refuse_binary;
  }
}

}  // namespace clperf::layer
