#pragma once

#include "driver.hpp"
#include "ledger.hpp"

namespace clperf::layer {

/// Counts and times one call, from here to the end of the scope.
class counted_call {
 public:
  explicit counted_call(std::uint64_t row, std::uint64_t bytes = 0, bool blocking = false);
  counted_call(const counted_call&) = delete;
  counted_call& operator=(const counted_call&) = delete;
  /// A blocking call may end the program's turn.
  ~counted_call();

  /// Takes over a reference to the event of the call's command, to read its time when it is done.
  /// With `start`, which it takes over too, that time begins at the end of that event.
  void follow(cl_command_queue queue, cl_event event, cl_event start) const;
  void failed() { counts_ = false; }
  /// For a call that does a part of the work of another.
  void adds_only_time() { calls_ = 0; }
  void add_bytes(std::uint64_t bytes) { bytes_ += bytes; }

 private:
  std::uint64_t row_, bytes_, began_, paused_before_;
  std::uint64_t calls_ = 1;
  bool blocking_, counts_;
};

/// `submit` enqueues a command with the place for an event that it is given.
cl_int enqueue(std::uint64_t row, std::uint64_t bytes, bool blocking, cl_command_queue queue,
               cl_event* wanted, auto submit, cl_event start = nullptr) {
  if (book->rests != 0 && start == nullptr) {
    return submit(wanted);
  }
  counted_call call(row, bytes, blocking);
  cl_event own = nullptr;
  const cl_int status = submit(wanted != nullptr ? wanted : &own);
  if (status != CL_SUCCESS) {
    call.failed();
    if (start != nullptr) {
      driver.clReleaseEvent(start);
    }
    return status;
  }
  if (wanted != nullptr) {
    driver.clRetainEvent(own = *wanted);
  }
  call.follow(queue, own, start);
  return status;
}

/// After the last launch that clperf wants, this waits for the queue and does not return.
void count_launch(cl_command_queue queue);

/// Reads the times of all commands that are done, and lets go of their events.
void collect_all();
/// The same for the oldest ones, at a cost that does not grow with the backlog.
void collect_some();

/// Whether the layer holds a reference to the event.
bool is_followed(cl_event event);

void mark_body(bool begins);

/// False outside the marks, if only what is between them counts.
bool is_counting();

/// A child of `fork` has none of its parent's threads or commands.
void forget_commands();

}  // namespace clperf::layer
