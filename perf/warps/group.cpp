#include "group.hpp"

#include <llvm/IR/Instructions.h>

#include <algorithm>
#include <set>

#include "oclgrind.hpp"

namespace clperf::warps {
namespace {

using oclgrind::WorkItem;

struct work_item {
  WorkItem* state;
  std::size_t number, next;
  bool is_scout;
};

/// Within a block, an instruction starts once its operands are there. A branch or a barrier waits
/// until all before it have started.
struct warp {
  std::vector<work_item> items;
  std::vector<double> ready;        ///< When each operation's result is there.
  std::vector<std::size_t> rounds;  ///< Of each loop, since it was entered.
  double block_began = 0, issued = 0, clock = 0;
  std::array<double, 4> last_store{};  ///< By address space.
  std::size_t last = 0;                ///< The operation that it did last.
};

std::size_t resident_groups(const simulation& launch, std::size_t warps) {
  const card& target = launch.target;
  const oclgrind::Size3 groups = launch.invocation.getNumGroups();
  const std::size_t local = launch.invocation.getKernel()->getLocalMemorySize();
  const std::size_t dealt = (groups.x * groups.y * groups.z + target.units - 1) / target.units;
  return std::max<std::size_t>(std::min({target.unit_groups, target.unit_warps / warps, dealt,
                                         target.unit_local_bytes / (local + 1)}),
                               1);
}

oclgrind::Size3 size_of(const simulation& launch, const oclgrind::Size3& id) {
  oclgrind::Size3 size = launch.invocation.getLocalSize();
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::size_t left = launch.invocation.getGlobalSize()[axis] - id[axis] * size[axis];
    size[axis] = std::min(size[axis], left);
  }
  return size;
}

class runner {
 public:
  runner(const simulation& launch, const group_order& order)
      : launch_(launch),
        order_(order),
        size_(size_of(launch, order.id)),
        group_(&launch.invocation, order.id, size_),
        warps_((size_.x * size_.y * size_.z + launch.target.warp - 1) / launch.target.warp),
        memory_(launch.target, launch.given, resident_groups(launch, warps_.size()),
                launch.invocation.getKernel()->getLocalMemorySize(), order.neighbours) {
    const std::size_t count = size_.x * size_.y * size_.z;
    const std::set<std::size_t> scouts{0, std::min(count / 2 + 1, count - 1), count - 1};
    for (std::size_t number = 0; number < count; ++number) {
      const bool is_scout = scouts.count(number) > 0;
      if (is_scout || !order.only_scouts) {
        warps_[number / launch.target.warp].items.push_back(
            {group_.getWorkItem(oclgrind::Size3(number, size_)), number, 0, is_scout});
      }
    }
    for (warp& each : warps_) {
      each.ready.resize(launch.kernel.operations.size());
      each.rounds.resize(launch.kernel.loops.size());
    }
    found_.tallies.resize(2 * launch.kernel.operations.size());
    found_.scouted.resize(launch.kernel.operations.size());
    found_.scouts = scouts.size();
  }

  group_counts run() {
    while (!found_.stopped_at) {
      bool has_moved = false;
      for (warp& each : warps_) {
        has_moved = run_block(each) || has_moved;
      }
      if (!has_moved && !meet()) {
        break;
      }
    }
    found_.touched = std::move(memory_.touched);
    return std::move(found_);
  }

 private:
  // The lanes that are furthest behind go on, so that all meet again after a branch.
  bool run_block(warp& current) {
    std::size_t next = SIZE_MAX;
    for (const work_item& each : current.items) {
      next = each.state->getState() == WorkItem::READY ? std::min(next, each.next) : next;
    }
    if (next == SIZE_MAX) {
      return false;
    }
    active_.clear();
    for (work_item& each : current.items) {
      if (each.next == next && each.state->getState() == WorkItem::READY) {
        active_.push_back(&each);
      }
    }
    const std::vector<operation>& operations = launch_.kernel.operations;
    for (;; ++next) {
      follow_loops(current, next);
      step(operations[next], next);
      time(current, next, count_work(next));
      if (operations[next].does == role::branch || operations[next].does == role::barrier) {
        break;
      }
    }
    for (work_item* each : active_) {
      const bool jumps = operations[next].does == role::branch;
      each->next = jumps ? launch_.kernel.starts.at(each->state->getCurrentBlock()) : next + 1;
    }
    if (found_.steps > order_.most_steps) {
      found_.stopped_at = next;
    }
    return true;
  }

  void follow_loops(warp& current, std::size_t number) {
    const operation& coming = launch_.kernel.operations[number];
    if (coming.loop != none && launch_.kernel.loops[coming.loop].head == number) {
      ++current.rounds[coming.loop];
    }
    for (std::size_t i = 0; coming.does == role::branch && i < current.rounds.size(); ++i) {
      const loop& each = launch_.kernel.loops[i];
      if (each.entry == number) {
        current.rounds[i] = 0;
      } else if (each.exit == number && each.condition && current.rounds[i] >= order_.most_rounds) {
        for (const work_item* item : active_) {
          item->state->getOperand(each.condition).setUInt(each.exits_on ? 1 : 0);
        }
      }
    }
  }

  void step(const operation& coming, std::size_t number) {
    std::vector<access>& accesses = launch_.accesses;
    accesses.clear();
    for (const work_item* item : active_) {
      const std::size_t before = accesses.size();
      // Oclgrind tells of atomics only in the work-items that it steps itself.
      if (coming.does == role::atomic || coming.does == role::exchange) {
        const llvm::Value* pointer = coming.source->getOperand(0);
        accesses.push_back({0, item->state->getOperand(pointer).getPointer(), 4,
                            pointer->getType()->getPointerAddressSpace(), true});
      }
      item->state->step();
      for (std::size_t k = before; k < accesses.size(); ++k) {
        accesses[k].item = item->number;
      }
      found_.scouted[number] += item->is_scout ? 1 : 0;
    }
    found_.steps += active_.size();
  }

  double serve(std::size_t number, const std::vector<access>& accesses) {
    const std::vector<operation>& all = launch_.kernel.operations;
    return memory_.serve(all[number], accesses, found_.tallies[number],
                         found_.tallies[number + all.size()]);
  }

  // Returns how long its result takes.
  double count_work(std::size_t number) {
    const operation& done = launch_.kernel.operations[number];
    tally& into = found_.tallies[number];
    const bool moves_data =
        done.does != role::plain && done.does != role::barrier && !launch_.accesses.empty();
    if (order_.only_scouts || !(moves_data || done.amount > 0)) {
      return 0;
    }
    ++into.counted[execution];
    into.counted[lane] += static_cast<double>(active_.size());
    into.counted[done.kind] += done.amount;
    if (moves_data) {
      return serve(number, launch_.accesses);
    }
    return launch_.target.step_ns * std::max(launch_.target.weight[done.kind], 1.0);
  }

  void time(warp& current, std::size_t number, double latency) {
    const operation& done = launch_.kernel.operations[number];
    tally& into = found_.tallies[number];
    double start = current.block_began;
    std::size_t awaited = number;
    for (const std::size_t operand : done.operands) {
      awaited = current.ready[operand] > start ? operand : awaited;
      start = std::max(start, current.ready[operand]);
    }
    const bool moves_data = into.counted[request] > 0;
    if (moves_data && !done.passes_stores) {
      start = std::max(start, current.last_store[into.space]);
    }
    if (moves_data && into.writes) {
      current.last_store[into.space] = start;
    }
    current.ready[number] = start + latency;
    current.last = number;
    if (latency == 0 && done.does != role::branch) {
      return;
    }
    // A warp alone issues an instruction in about half the time that one takes.
    const double slots = moves_data ? 1 : done.amount * launch_.target.weight[done.kind];
    current.issued += slots * launch_.target.step_ns / 2;
    advance(current, start, awaited);
    advance(current, current.issued, number);
    if ((done.does == role::branch && !done.is_predicate) || done.does == role::barrier) {
      current.block_began = current.issued = current.clock;
    }
  }

  void advance(warp& current, double until, std::size_t number) {
    found_.tallies[number].counted[wait_ns] += std::max(until - current.clock, 0.0);
    current.clock = std::max(current.clock, until);
  }

  // All wait for the last, at a barrier or at the group's end. False at the end.
  bool meet() {
    double latest = 0;
    for (const warp& each : warps_) {
      latest = std::max(latest, each.clock);
    }
    const bool goes_on = group_.hasBarrier();
    for (warp& each : warps_) {
      advance(each, latest + (goes_on ? launch_.target.barrier_ns : 0), each.last);
      each.block_began = each.issued = each.clock;
    }
    if (goes_on) {
      launch_.accesses.clear();
      group_.clearBarrier();
      count_copies(warps_[0].last);
    }
    return goes_on;
  }

  // Oclgrind makes an async_work_group_copy when it is waited for, one element after another.
  void count_copies(std::size_t number) {
    std::vector<access> part;
    for (std::size_t k = 0; !order_.only_scouts && k < launch_.accesses.size(); ++k) {
      part.push_back(launch_.accesses[k]);
      part.back().item = k / 2 % launch_.target.warp;
      if (part.size() == 2 * launch_.target.warp || k + 1 == launch_.accesses.size()) {
        serve(number, part);
        part.clear();
      }
    }
  }

  const simulation& launch_;
  const group_order& order_;
  oclgrind::Size3 size_;
  oclgrind::WorkGroup group_;
  std::vector<warp> warps_;
  memory_system memory_;
  std::vector<work_item*> active_;
  group_counts found_;
};

}  // namespace

group_counts run_group(const simulation& launch, const group_order& order) {
  return runner(launch, order).run();
}

}  // namespace clperf::warps
