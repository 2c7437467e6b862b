#pragma once

#include <CL/cl.h>

#include <cstdlib>
#include <functional>

namespace clperf::layer {

/// Names the ledger. The layer does nothing in a process that lacks it.
constexpr const char* ledger_variable = "CLPERF_LEDGER";

/// Queries of a platform that the layer answers itself.
constexpr cl_platform_info body_begins = 0x7C1B0001;
constexpr cl_platform_info body_ends = 0x7C1B0002;

/// Under the layer, tells it which calls are the timed work. Anywhere else it adds nothing.
inline std::function<void()> marked(std::function<void()> body) {
  if (std::getenv(ledger_variable) == nullptr) {
    return body;
  }
  return [body = std::move(body)] {
    clGetPlatformInfo(nullptr, body_begins, 0, nullptr, nullptr);
    body();
    clGetPlatformInfo(nullptr, body_ends, 0, nullptr, nullptr);
  };
}

}  // namespace clperf::layer
