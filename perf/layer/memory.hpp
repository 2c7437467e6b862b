#pragma once

#include <cstdint>

namespace clperf::layer {

/// Adds an allocation to the memory in use, unless it is null. Returns it.
void* hold(void* memory, std::uint64_t bytes);

/// Takes one of the program's references to it away.
void let_go(const void* memory);

}  // namespace clperf::layer
