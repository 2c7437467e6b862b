#pragma once

#include <llvm/Support/JSON.h>

#include "counts.hpp"

namespace clperf::warps {

/// What counting needs of a card's file.
struct card {
  explicit card(const llvm::json::Object& file);

  std::size_t units, warp, unit_warps, unit_groups, unit_local_bytes, l1_bytes, l2_bytes;
  std::size_t banks, sector_bytes, burst_bytes, line_bytes;
  double step_ns, barrier_ns, local_ns, l1_ns, l2_ns, memory_ns;
  /// For each kind of arithmetic, how many plain instructions take as long.
  counts weight{};
};

}  // namespace clperf::warps
