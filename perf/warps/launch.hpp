#pragma once

#include <llvm/Support/JSON.h>

#include <map>
#include <string>

#include "oclgrind.hpp"

namespace clperf::warps {

/// Gives a kernel the arguments that the layer saved.
class arguments {
 public:
  struct buffer {
    std::string name, file;
    std::size_t bytes = 0;
    void* data = nullptr;
  };

  arguments(const oclgrind::Context& context, oclgrind::Kernel& kernel,
            const llvm::json::Array& saved);

  /// Undoes what simulated work-items have written.
  void restore() const;

  /// The buffers and images, by Oclgrind's number for each.
  std::map<std::size_t, buffer> buffers;

 private:
  std::size_t address_of(oclgrind::Memory& memory, const llvm::json::Object& argument,
                         const std::string& name);

  std::map<std::string, std::size_t> addresses_;
};

}  // namespace clperf::warps
