// Chooses the groups to simulate, and scales their counts to the launch. All limits are in steps of
// work-items and none in seconds, so that the counts repeat exactly.
#include "sampling.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "oclgrind.hpp"

namespace clperf::warps {
namespace {

constexpr std::size_t long_group = 1'200'000;  ///< Above this, a group's loops are cut short.
constexpr std::size_t cut_group = 400'000;     ///< To about this.
constexpr std::size_t endless = 12'000'000;
constexpr std::size_t usual_steps = 1'500'000, most_steps = 16'000'000;
constexpr std::size_t least_groups = 2, usual_groups = 16, most_groups = 512, paired_groups = 2;
constexpr double wanted_error = 0.015;

struct sample {
  group_counts found;
  double weight = 0;

  [[nodiscard]] double sum(count kind) const {
    return std::accumulate(
        found.tallies.begin(), found.tallies.end(), 0.0,
        [&](double so_far, const tally& each) { return so_far + each.counted[kind]; });
  }
};

class sampler {
 public:
  explicit sampler(const simulation& launch)
      : launch_(launch),
        grid_(launch.invocation.getNumGroups()),
        groups_(grid_.x * grid_.y * grid_.z) {}

  // The first and the last group often have work of their own, so each stands only for itself.
  void run() {
    samples_.push_back({whole({0, 0, 0}, nullptr), 1});
    for (std::size_t n = 0; n + 2 < groups_ && wants_more(n); ++n) {
      const oclgrind::Size3 id =
          groups_ <= usual_groups ? oclgrind::Size3(n + 1, grid_) : spread(n);
      samples_.push_back({n < paired_groups ? after_neighbours(id) : whole(id, nullptr)});
    }
    error_ = error();
    for (std::size_t n = 1; n < samples_.size(); ++n) {
      samples_[n].weight =
          static_cast<double>(groups_ - 2) / static_cast<double>(samples_.size() - 1);
    }
    if (groups_ > 1) {
      samples_.push_back({whole(oclgrind::Size3(groups_ - 1, grid_), nullptr), 1});
    }
  }

  [[nodiscard]] llvm::json::Object described() const {
    double longest = 0;
    for (const sample& each : samples_) {
      longest = std::max(longest, each.sum(wait_ns));
    }
    return llvm::json::Object{{"lines", lines()},
                              {"buffers", buffers()},
                              {"sampled", samples_.size()},
                              {"error", error_},
                              {"longest_group_wait_ns", longest},
                              {"cut", is_cut_},
                              {"at_least", is_at_least_}};
  }

 private:
  // The multiples of irrational steps fill the grid evenly, and fall in with no period of a kernel.
  [[nodiscard]] oclgrind::Size3 spread(std::size_t n) const {
    constexpr std::array<std::array<double, 3>, 3> steps{
        {{0.6180339887}, {0.7548776662, 0.5698402910}, {0.8191725134, 0.6710436067, 0.5497004779}}};
    const std::size_t axes = (grid_.x > 1 ? 1 : 0) + (grid_.y > 1 ? 1 : 0) + (grid_.z > 1 ? 1 : 0);
    oclgrind::Size3 id(0, 0, 0);
    for (unsigned axis = 0, used = 0; axis < 3; ++axis) {
      if (grid_[axis] > 1) {
        const double share = std::fmod(0.5 + static_cast<double>(n) * steps[axes - 1][used++], 1);
        id[axis] = static_cast<std::size_t>(share * static_cast<double>(grid_[axis]));
      }
    }
    return id;
  }

  // The standard error of the mean of the inner groups' work, over that mean.
  [[nodiscard]] double error() const {
    const auto n = static_cast<double>(samples_.size() - 1);
    double worst = 0;
    for (const count kind : {execution, sector}) {
      double sum = 0, squares = 0;
      for (std::size_t i = 1; i < samples_.size(); ++i) {
        sum += samples_[i].sum(kind);
        squares += std::pow(samples_[i].sum(kind), 2);
      }
      if (n > 1 && sum > 0) {
        worst = std::max(worst, std::sqrt(std::max(n * squares / (sum * sum) - 1, 0.0) / (n - 1)));
      }
    }
    return groups_ <= usual_groups && samples_.size() + 1 == groups_ ? 0 : worst;
  }

  [[nodiscard]] bool wants_more(std::size_t n) const {
    return n < least_groups || (n < usual_groups && steps_ < usual_steps) ||
           (n < most_groups && steps_ < most_steps && error() > wanted_error);
  }

  group_counts after_neighbours(const oclgrind::Size3& id) {
    std::unordered_set<std::size_t> theirs;
    footprint beside;
    for (const unsigned axis : {1, 0}) {
      oclgrind::Size3 other = id;
      other[axis] = id[axis] > 0 ? id[axis] - 1 : 1;
      if (grid_[axis] > 1) {
        beside = whole(other, nullptr).touched;
        theirs.insert(beside.bursts.begin(), beside.bursts.end());
      }
    }
    group_counts found = whole(id, &theirs);
    for (const auto& [number, range] : found.touched.ranges) {
      const std::size_t other = beside.ranges[number].first;
      const std::size_t moved = std::max(other, range.first) - std::min(other, range.first);
      advances_[number] = std::min(advances_.emplace(number, moved).first->second, moved);
    }
    return found;
  }

  group_counts counted(const group_order& order) {
    group_counts found = run_group(launch_, order);
    steps_ += found.steps;
    return found;
  }

  group_counts whole(const oclgrind::Size3& id, const std::unordered_set<std::size_t>* neighbours) {
    group_order order{id, long_group, SIZE_MAX, false, neighbours};
    if (!is_cut_) {
      if (group_counts found = counted(order); !found.stopped_at) {
        return found;
      }
    }
    // A few work-items run to the end and show how long each loop is. Then all run a part of each.
    is_cut_ = true;
    launch_.given.restore();
    if (!(scouts_ && scouts_agree_)) {
      const std::optional<group_counts> earlier =
          std::exchange(scouts_, counted({id, endless, SIZE_MAX, true}));
      scouts_agree_ = earlier && earlier->scouted == scouts_->scouted && ++agreements_ > 1;
      launch_.given.restore();
    }
    if (scouts_->stopped_at) {
      require_no_polling(*scouts_->stopped_at);
      is_at_least_ = scouts_agree_ = true;
    }
    order.most_steps = endless;
    order.most_rounds = affordable_rounds(*scouts_);
    group_counts found = counted(order);
    if (found.stopped_at) {
      require_no_polling(*found.stopped_at);
      is_at_least_ = true;
    }
    scale_loops(found, *scouts_);
    return found;
  }

  void require_no_polling(std::size_t stopped_at) const {
    const operation& last = launch_.kernel.operations[stopped_at];
    if (last.loop != none && launch_.kernel.loops[last.loop].polls) {
      throw std::runtime_error("the loop at line " + std::to_string(last.line) +
                               " waits for work-items that are not simulated");
    }
  }

  [[nodiscard]] std::size_t affordable_rounds(const group_counts& scouts) const {
    const oclgrind::Size3 size = launch_.invocation.getLocalSize();
    const double items =
        static_cast<double>(size.x * size.y * size.z) / static_cast<double>(scouts.scouts);
    std::size_t rounds = 1U << 16U;
    for (; rounds > 2; rounds /= 2) {
      double steps = 0;
      for (std::size_t i = 0; i < scouts.scouted.size(); ++i) {
        double share = 1;
        for (int at = launch_.kernel.operations[i].loop; at != none;
             at = launch_.kernel.loops[at].outer) {
          const loop& each = launch_.kernel.loops[at];
          const double length =
              scouts.scouted[each.head] / std::max(scouts.scouted[each.entry], 1.0);
          share /= std::max(length / static_cast<double>(rounds), 1.0);
        }
        steps += scouts.scouted[i] * share * items;
      }
      if (steps <= cut_group) {
        break;
      }
    }
    return rounds;
  }

  [[nodiscard]] const operation& operation_of(std::size_t tally) const {
    return launch_.kernel.operations[tally % launch_.kernel.operations.size()];
  }

  void scale_loops(group_counts& found, const group_counts& scouts) const {
    for (std::size_t i = 0; i < found.tallies.size(); ++i) {
      int at = operation_of(i).loop;
      while (at != none && found.scouted[launch_.kernel.loops[at].head] == 0) {
        at = launch_.kernel.loops[at].outer;
      }
      const std::size_t head = at != none ? launch_.kernel.loops[at].head : 0;
      for (double& each : found.tallies[i].counted) {
        each *= std::max(scouts.scouted[head] / found.scouted[head], 1.0);
      }
    }
  }

  [[nodiscard]] llvm::json::Array lines() const {
    using place = std::tuple<std::string, unsigned, std::string, std::string, bool>;
    std::map<place, counts> sums;
    for (const sample& each : samples_) {
      for (std::size_t i = 0; i < each.found.tallies.size(); ++i) {
        const operation& done = operation_of(i);
        const tally& own = each.found.tallies[i];
        const auto buffer = launch_.given.buffers.find(own.buffer);
        const std::string name = buffer != launch_.given.buffers.end() ? buffer->second.name : "";
        counts& sum = sums[{done.file, done.line, space_of(done, own), name, own.writes}];
        for (std::size_t kind = 0; kind < counts_end; ++kind) {
          sum[kind] += each.weight * own.counted[kind];
        }
      }
    }
    llvm::json::Array listed;
    for (const auto& [at, sum] : sums) {
      llvm::json::Object named;
      for (std::size_t kind = 0; kind < counts_end; ++kind) {
        if (sum[kind] > 0) {
          named[count_names[kind]] = sum[kind];
        }
      }
      const auto& [file, line, space, buffer, writes] = at;
      if (!named.empty()) {
        listed.push_back(llvm::json::Object{{"file", llvm::json::fixUTF8(file)},
                                            {"line", line},
                                            {"space", space},
                                            {"buffer", buffer},
                                            {"writes", writes},
                                            {"counts", std::move(named)}});
      }
    }
    return listed;
  }

  static std::string space_of(const operation& done, const tally& own) {
    return own.counted[request] == 0 ? ""
           : done.is_constant        ? "constant"
                                     : oclgrind::getAddressSpaceName(own.space);
  }

  [[nodiscard]] llvm::json::Object buffers() const {
    llvm::json::Object listed;
    for (const auto& [number, each] : launch_.given.buffers) {
      std::size_t span = 0;
      for (const sample& group : samples_) {
        const auto range = group.found.touched.ranges.find(number);
        if (range != group.found.touched.ranges.end() && group.weight > 1) {
          span = std::max(span, range->second.last - range->second.first);
        }
      }
      const auto advance = advances_.find(number);
      const std::size_t moved = advance != advances_.end() ? advance->second : each.bytes;
      listed[each.name] = llvm::json::Object{{"bytes", each.bytes},
                                             {"span", span},
                                             {"atomic_sectors", atomic_sectors(number)},
                                             {"advance", std::min(moved, each.bytes)}};
    }
    return listed;
  }

  // As in counting fish: the fewer the sectors, the more often two groups are seen to share one.
  [[nodiscard]] double atomic_sectors(std::size_t buffer) const {
    std::unordered_set<std::size_t> all;
    double seen = 0, scaled = 0;
    for (const sample& each : samples_) {
      const auto found = each.found.touched.atomic_sectors.find(buffer);
      if (found == each.found.touched.atomic_sectors.end()) {
        continue;
      }
      const auto& own = found->second;
      all.insert(own.begin(), own.end());
      seen += static_cast<double>(own.size());
      scaled += each.weight * static_cast<double>(own.size());
    }
    const auto distinct = static_cast<double>(all.size());
    return seen > distinct ? std::min(distinct * seen / (seen - distinct), scaled) : scaled;
  }

  const simulation& launch_;
  oclgrind::Size3 grid_;
  std::size_t groups_, steps_ = 0, agreements_ = 0;
  std::vector<sample> samples_;
  std::map<std::size_t, std::size_t> advances_;  ///< By buffer: from one group to the next.
  std::optional<group_counts> scouts_;
  double error_ = 0;
  bool is_cut_ = false, is_at_least_ = false, scouts_agree_ = false;
};

}  // namespace

llvm::json::Object count_launch(const simulation& launch) {
  sampler chosen(launch);
  chosen.run();
  return chosen.described();
}

}  // namespace clperf::warps
