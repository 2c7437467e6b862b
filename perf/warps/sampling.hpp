#pragma once

#include <llvm/Support/JSON.h>

#include "group.hpp"

namespace clperf::warps {

/// Simulates some of a launch's groups, and returns the counts of all, for model/estimates.py.
/// Throws if it cannot.
llvm::json::Object count_launch(const simulation& launch);

}  // namespace clperf::warps
