#pragma once

#include <list>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "card.hpp"
#include "code.hpp"
#include "launch.hpp"

namespace clperf::warps {

/// What one work-item read or wrote. `space` is an oclgrind::AddressSpace.
struct access {
  std::size_t item, address, bytes;
  unsigned space;
  bool writes;
};

/// What is known of one operation in one group.
struct tally {
  counts counted{};
  std::size_t buffer = 0;  ///< The last that it touched; 0 is none.
  unsigned space = 0;
  bool writes = false;
};

/// The lines that were used last, each with a bit for every sector that it holds.
class cache {
 public:
  explicit cache(std::size_t lines) : room_(std::max<std::size_t>(lines, 1)) {}

  /// Returns those of `sectors` that were not there.
  std::uint32_t fetch(std::size_t line, std::uint32_t sectors);

 private:
  using entries = std::list<std::pair<std::size_t, std::uint32_t>>;
  std::size_t room_;
  entries recent_;
  std::unordered_map<std::size_t, entries::iterator> places_;
};

/// Where in the buffers a group has been.
struct footprint {
  struct range {
    std::size_t first = SIZE_MAX, last = 0;
  };
  std::unordered_set<std::size_t> bursts;
  std::map<std::size_t, range> ranges;                                    ///< By buffer.
  std::map<std::size_t, std::unordered_set<std::size_t>> atomic_sectors;  ///< Likewise.
};

/// Turns the accesses of a group's warps into the work of the memory, through the group's share of
/// the caches.
class memory_system {
 public:
  /// `resident` groups share a unit. `neighbours` holds the bursts of the groups just before.
  memory_system(const card& target, const arguments& given, std::size_t resident,
                std::size_t local_bytes, const std::unordered_set<std::size_t>* neighbours);

  /// Counts what one warp did in one operation, and returns how long it waits for the answer.
  /// The writes of an operation that also reads go into `of_copy`.
  double serve(const operation& done, const std::vector<access>& accesses, tally& into,
               tally& of_copy);

  footprint touched;

 private:
  double serve_request(const operation& done, std::vector<access>& request, tally& into);
  double serve_atomic(const operation& done, const std::vector<access>& request, tally& into);
  double through_caches(const std::vector<access>& request, tally& into);
  void to_memory(std::size_t sector, tally& into);
  [[nodiscard]] std::size_t passes(const std::vector<access>& request) const;
  [[nodiscard]] std::size_t deepest_bank(const access* first, const access* last,
                                         bool merges) const;

  const card& card_;
  const arguments& given_;
  const std::unordered_set<std::size_t>* neighbours_;
  cache l1_, l2_;
  std::size_t all_bytes_ = 0;
};

}  // namespace clperf::warps
