#pragma once

#include <llvm/Support/JSON.h>

#include <memory>
#include <string>

#include "oclgrind.hpp"

namespace llvm {
class Module;
}

namespace clperf::warps {

/// The kernel alone, inlined and unrolled as for a GPU. Throws if it does not build.
std::unique_ptr<oclgrind::Program> compile(const oclgrind::Context& context,
                                           const llvm::json::Array& units,
                                           const std::string& kernel);

/// PTX that needs about as many registers as the kernel. It is not meant to run.
std::string ptx_for_registers(const llvm::Module& module);

}  // namespace clperf::warps
