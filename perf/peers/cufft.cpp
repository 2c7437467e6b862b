// cuFFT. It is loaded when its variant runs, because linking so large a library would slow the
// start of every other case.
#include <cufft.h>
#include <dlfcn.h>

#include <limits>

#include "peers.hpp"

namespace clperf::peers {
namespace {

void* open_cufft() {
  const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  for (const std::string& path : {CLPERF_CUDA_LIBRARY_DIR "/" + name, name}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW)) {
      return library;
    }
  }
  throw unsupported("cannot load " + name + "; add its folder to LD_LIBRARY_PATH");
}

template <typename Function>
Function* cufft_function(const std::string& name) {
  static void* const library = open_cufft();
  void* found = dlsym(library, name.c_str());
  if (found == nullptr) {
    throw unsupported("this cuFFT has no " + name);
  }
  return reinterpret_cast<Function*>(found);
}

#define CUFFT_FUNCTION(name) cufft_function<decltype(name)>(#name)

void check_cufft(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) {
    throw unsupported("cuFFT's plan does not fit on the GPU");
  }
  if (status != CUFFT_SUCCESS) {
    throw std::runtime_error("cuFFT failed with status " + std::to_string(status));
  }
}

class batch_plan {
 public:
  batch_plan(const qmc::task& wanted, cufftType type) {
    if (wanted.n > std::numeric_limits<int>::max()) {
      throw unsupported("the cufft variant takes at most 2^31 - 1 rows");
    }
    int length = static_cast<int>(wanted.d);
    check_cufft(CUFFT_FUNCTION(cufftPlanMany)(&handle_, 1, &length, nullptr, 1, length, nullptr, 1,
                                              length, type, static_cast<int>(wanted.n)));
  }
  batch_plan(const batch_plan&) = delete;
  batch_plan& operator=(const batch_plan&) = delete;
  ~batch_plan() { destroy_(handle_); }

  [[nodiscard]] cufftHandle handle() const { return handle_; }

 private:
  decltype(cufftDestroy)* destroy_ = CUFFT_FUNCTION(cufftDestroy);
  cufftHandle handle_ = 0;
};

template <typename Complex>
qmc::work_on forward(const qmc::task& wanted, cufftType type,
                     cufftResult (*execute)(cufftHandle, Complex*, Complex*, int)) {
  return [execute, plan = std::make_shared<batch_plan>(wanted, type)](const qmc::operands& on) {
    check_cufft(execute(plan->handle(), static_cast<Complex*>(on.x.handle()),
                        static_cast<Complex*>(on.y.handle()), CUFFT_FORWARD));
  };
}

}  // namespace

qmc::work_on cufft_transform(state& /*state*/, const qmc::task& wanted) {
  return wanted.type == type_of<float> ? forward(wanted, CUFFT_C2C, CUFFT_FUNCTION(cufftExecC2C))
                                       : forward(wanted, CUFFT_Z2Z, CUFFT_FUNCTION(cufftExecZ2Z));
}

}  // namespace clperf::peers
