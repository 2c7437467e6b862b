#include "commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <vector>

namespace clperf::layer {
namespace {

// A program that never waits has its finished commands collected whenever this many have gathered.
constexpr std::size_t fewest_swept = 256;
// Commands finish roughly in order, so after a wait the search ends at this many unfinished ones.
constexpr std::size_t patience_at_waits = 8;

struct command {
  cl_event event;
  cl_event start;  ///< Null, or the marker whose end is the command's start.
  cl_command_queue queue;
  std::uint64_t row, enqueued;
  bool counts;
};

struct activity {
  std::deque<command> unfinished;
  std::size_t sweep_at = fewest_swept;
  std::size_t threads_inside = 0;
  std::uint64_t inside_since = 0;
  std::uint64_t body_since = 0;
};

void add(counter& total, std::uint64_t amount) {
  if (amount != 0) {
    total.fetch_add(amount, std::memory_order_relaxed);
  }
}

bool read_time(cl_event event, cl_profiling_info moment, cl_ulong& time) {
  return driver.clGetEventProfilingInfo(event, moment, sizeof(time), &time, nullptr) == CL_SUCCESS;
}

// Holds the program up for as long as it says that the kernel took longer.
std::uint64_t planted_delay(std::uint64_t row, std::uint64_t took) {
  const std::uint64_t millionths = book->rows[row].slowed_by;
  if (millionths == 0) {
    return 0;
  }
  const std::uint64_t delay = took * millionths / 1'000'000;
  for (const std::uint64_t until = now() + delay; now() < until;) {
  }
  return delay;
}

// False if it is not done yet.
bool settle(const command& each) {
  if (info<cl_int>(driver.clGetEventInfo, each.event, CL_EVENT_COMMAND_EXECUTION_STATUS) >
      CL_COMPLETE) {
    return false;
  }
  cl_ulong queued = 0;
  cl_ulong start = 0;
  cl_ulong end = 0;
  const bool has_started = each.start != nullptr
                               ? read_time(each.start, CL_PROFILING_COMMAND_END, start)
                               : read_time(each.event, CL_PROFILING_COMMAND_START, start);
  if (each.counts && has_started && read_time(each.event, CL_PROFILING_COMMAND_END, end) &&
      start <= end) {
    end += planted_delay(each.row, end - start);
    add(book->rows[each.row].device_ns, end - start);
    add(book->rows[each.row].timed, 1);
    // The device's clock has an origin of its own; the two meet where the command was enqueued.
    if (book->most_spans > 0 && read_time(each.event, CL_PROFILING_COMMAND_QUEUED, queued)) {
      add_span({each.row, 0, reinterpret_cast<std::uintptr_t>(each.queue), 1,
                each.enqueued + (start - std::min(queued, start)), end - start});
    }
  }
  driver.clReleaseEvent(each.event);
  if (each.start != nullptr) {
    driver.clReleaseEvent(each.start);
  }
  --book->unfinished;
  return true;
}

void collect(std::size_t patience) {
  activity& state = lasting<activity>();
  std::vector<command> running;
  std::unique_lock lock(tables);
  while (!state.unfinished.empty() && running.size() < patience) {
    const command oldest = state.unfinished.front();
    state.unfinished.pop_front();
    lock.unlock();
    if (!settle(oldest)) {
      running.push_back(oldest);
    }
    lock.lock();
  }
  state.unfinished.insert(state.unfinished.begin(), running.begin(), running.end());
  state.sweep_at = std::max(fewest_swept, 2 * state.unfinished.size());
}

}  // namespace

counted_call::counted_call(std::uint64_t row, std::uint64_t bytes, bool blocking)
    : row_(row),
      bytes_(bytes),
      began_(now()),
      paused_before_(book->paused_ns),
      blocking_(blocking) {
  activity& state = lasting<activity>();
  const std::lock_guard lock(tables);
  counts_ = book->bodies_only == 0 || state.body_since != 0;
  if (state.threads_inside++ == 0) {
    state.inside_since = began_ - paused_before_;
  }
}

counted_call::~counted_call() {
  if (blocking_) {
    collect_some();
  }
  activity& state = lasting<activity>();
  std::unique_lock lock(tables);
  const std::uint64_t ended = now();
  // The tracer may have paused the program within the call, for the other side's turn.
  const std::uint64_t running = ended - book->paused_ns;
  const auto since = [&](std::uint64_t then) { return running - std::min(running, then); };
  const bool was_last = --state.threads_inside == 0;
  const std::uint64_t inside = was_last ? since(state.inside_since) : 0;
  lock.unlock();
  if (counts_) {
    row& totals = book->rows[row_];
    add(totals.calls, calls_);
    add(totals.bytes, bytes_);
    add(totals.host_ns, since(began_ - paused_before_));
    add(totals.blocking, blocking_ ? 1 : 0);
    add(book->inside_ns, inside);
    if (book->most_spans > 0) {
      add_span({row_, 0, static_cast<std::uint64_t>(gettid()), 0, began_, ended - began_});
    }
  }
  if (blocking_) {
    add(book->waits_ended, 1);
    if (was_last) {
      end_turn_if_due(ended);
    }
  }
}

void counted_call::follow(cl_command_queue queue, cl_event event, cl_event start) const {
  activity& state = lasting<activity>();
  add(book->unfinished, 1);
  std::unique_lock lock(tables);
  state.unfinished.push_back({event, start, queue, row_, began_, counts_});
  const bool crowded = state.unfinished.size() >= state.sweep_at;
  lock.unlock();
  if (crowded) {
    collect_all();
  }
}

void count_launch(cl_command_queue queue) {
  if (++book->launches == book->last_launch) {
    {
      const counted_call call(waits);
      driver.clFinish(queue);
      collect_all();
    }
    std::fflush(nullptr);
    wait_to_be_ended();
  }
}

void collect_all() { collect(SIZE_MAX); }
void collect_some() { collect(patience_at_waits); }

bool is_followed(cl_event event) {
  const std::lock_guard lock(tables);
  const auto& commands = lasting<activity>().unfinished;
  return std::ranges::find(commands, event, &command::event) != commands.end();
}

bool is_counting() {
  const std::lock_guard lock(tables);
  return book->bodies_only == 0 || lasting<activity>().body_since != 0;
}

void mark_body(bool begins) {
  activity& state = lasting<activity>();
  const std::lock_guard lock(tables);
  if (!begins) {
    add(book->bodies, 1);
    add(book->body_ns, now() - state.body_since);
  }
  state.body_since = begins ? now() : 0;
}

void forget_commands() { lasting<activity>() = {}; }

}  // namespace clperf::layer
