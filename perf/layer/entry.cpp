// An OpenCL layer that counts and times a program's calls, for clperf. A loader finds it through
// OPENCL_LAYERS. What it finds goes into the ledger and the journal; see ledger.hpp.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "commands.hpp"
#include "programs.hpp"

namespace clperf::layer {
namespace {

constexpr cl_uint table_entries = sizeof(cl_icd_dispatch) / sizeof(void*);

// The layer calls into the loader until the process ends, even if the program closes that.
void keep_loaded(void* function) {
  if (Dl_info library{}; dladdr(function, &library) != 0) {
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

void begin(cl_icd_dispatch& table) {
  keep_loaded(reinterpret_cast<void*>(driver.clFinish));
  if (!open_ledger()) {
    return;
  }
  pthread_atfork([] { tables.lock(); }, [] { tables.unlock(); },
                 [] {
                   forget_commands();
                   tables.unlock();
                 });
  if (const char* options = std::getenv("CLPERF_BUILD_OPTIONS")) {
    add_build_options(options);
  }
  hook_calls(table);
  hook_memory(table);
  hook_extensions(table);
  hook_programs(table);
  hook_queues(table);
  hook_devices(table);
  hook_capture(table);
  hook_digests(table);
  tell(json().add("process", getpid()));
}

// A process may hold two loaders, as when a Python package brings its own. Objects lead to their
// driver through either, so both get the table that was made for the first.
const cl_icd_dispatch* table_over(const cl_icd_dispatch* target, cl_uint entries) {
  static const cl_icd_dispatch table = [&] {
    std::memcpy(&driver, target, std::min(entries, table_entries) * sizeof(void*));
    hook_disguise(driver);
    cl_icd_dispatch made = driver;
    begin(made);
    return made;
  }();
  return &table;
}

}  // namespace
}  // namespace clperf::layer

extern "C" {

cl_int clGetLayerInfo(cl_layer_info what, size_t room, void* value, size_t* size) {
  constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  constexpr char name[] = "clperf";
  return what == CL_LAYER_API_VERSION
             ? clperf::layer::answer(&version, sizeof(version), room, value, size)
         : what == CL_LAYER_NAME ? clperf::layer::answer(name, sizeof(name), room, value, size)
                                 : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  if (target == nullptr || own_entries == nullptr || own == nullptr) {
    return CL_INVALID_VALUE;
  }
  *own = clperf::layer::table_over(target, entries);
  *own_entries = std::min(entries, clperf::layer::table_entries);
  return CL_SUCCESS;
}

// Newer loaders pass over a layer that lacks these two.
cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target,
                                 cl_uint* own_entries, const cl_icd_dispatch** own,
                                 const cl_ulong* /*properties*/) {
  return clInitLayer(entries, target, own_entries, own);
}

cl_int clDeinitLayer() { return CL_SUCCESS; }
}
