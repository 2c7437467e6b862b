#pragma once

#include <atomic>
#include <cstdint>

#include "json.hpp"

namespace clperf::layer {

using counter = std::atomic<std::uint64_t>;

/// The first rows of the ledger. Each later row counts one kernel in one geometry.
enum row_number : std::uint64_t {
  launches,  ///< Only those that found no row of their own.
  writes,
  reads,
  copies,
  fills,
  maps,
  unmaps,
  allocations,
  releases,
  builds,
  waits,
  setups,
  first_kernel_row
};

struct row {
  counter calls, bytes, host_ns, device_ns, timed, blocking;
  counter slowed_by;  ///< In millionths, for an audit.
};

/// One bar of a trace, by the host's monotonic clock.
struct span {
  std::uint64_t row, process, track, on_device, start, duration;
};

/// A file that clperf and all the processes of a program map, so that the counts outlive a crash
/// or `_exit`, and can be read at any time. programs/ledger.py has the same layout.
struct ledger {
  static constexpr std::uint64_t most_rows = 1U << 16U;

  // Set by clperf.
  counter most_spans;
  counter detailed;      ///< Whether sources and build logs are wanted.
  counter bodies_only;   ///< Whether only calls between the marks of body_mark.hpp count.
  counter turn_ends_at;  ///< The program pauses at its first wait from then on; 0 is never.
  counter last_launch;   ///< The program is ended after so many; 0 is never.

  counter launches, kernel_rows, spans;
  counter inside_ns;  ///< While any thread of a process was in a counted call.
  counter paused_ns;
  counter unfinished;  ///< Commands that the device may still be working on.
  counter waits_ended;
  counter bodies, body_ns;
  counter launches_seen;  ///< Of the kernel that is to be captured.
  counter held_buffers, held_bytes, peak_bytes;
  counter failures;
  counter rests;  ///< While clperf has this set, commands and waits go straight to the driver.

  row rows[most_rows];

  span* first_span() { return reinterpret_cast<span*>(this + 1); }
};

inline ledger* book = nullptr;

/// False if this process was not asked to keep one, or cannot.
bool open_ledger();

/// Appends a line to the journal, which holds what is said once: names, sources and captures.
void tell(const json& entry);

/// Tells of a call that failed, since a program may then go on without the device. `detail` is a
/// build log or a kernel's name.
void tell_failure(const char* call, std::int32_t status, const std::string& detail);

/// A row for `description`, which goes into the journal.
std::uint64_t new_row(json description);

void add_span(span bar);

std::uint64_t now();

/// If the program's turn is over, tells clperf so, and returns when it may go on.
void end_turn_if_due(std::uint64_t time);

/// Tells clperf that the program has done all that is wanted of it.
[[noreturn]] void wait_to_be_ended();

}  // namespace clperf::layer
