#pragma once

#include <optional>

#include "oclgrind.hpp"
#include "requests.hpp"

namespace clperf::warps {

/// One launch, as all of its groups see it.
struct simulation {
  const oclgrind::KernelInvocation& invocation;
  const card& target;
  const code& kernel;
  const arguments& given;
  std::vector<access>& accesses;  ///< Oclgrind adds to it while a work-item takes a step.
};

struct group_order {
  oclgrind::Size3 id;
  std::size_t most_steps = 0;          ///< Of all work-items together.
  std::size_t most_rounds = SIZE_MAX;  ///< A loop is ended after so many.
  bool only_scouts = false;
  const std::unordered_set<std::size_t>* neighbours = nullptr;
};

struct group_counts {
  std::vector<tally> tallies;  ///< For each operation, and then for each again as a copy.
  footprint touched;
  /// How often the scouts, which are a few of its work-items, did each operation.
  std::vector<double> scouted;
  std::size_t scouts = 0, steps = 0;
  std::optional<std::size_t> stopped_at;  ///< The operation at which its steps ran out.
};

/// Has Oclgrind run a group warp by warp, with the lanes of each in step.
group_counts run_group(const simulation& launch, const group_order& order);

}  // namespace clperf::warps
