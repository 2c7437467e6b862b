#pragma once

#include "programs.hpp"

namespace clperf::layer {

/// Saves the launch, which counts in `row`, if the ones saved so far cannot stand for it.
void survey(const launch& call, std::uint64_t row);

}  // namespace clperf::layer
