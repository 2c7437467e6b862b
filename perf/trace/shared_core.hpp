#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstdint>

namespace clperf::trace {

/// Keeps a thread on the tracer's processor while it uses one file after another. The two never run
/// at once, and waking an idle processor for each of them takes several times as long as the rest
/// of a stop. The program is not to notice, so the thread is let go before it can ask for its
/// processors or hand them down, and as soon as it turns to other work.
class shared_core {
 public:
  shared_core();

  /// As `waitpid` for any thread.
  pid_t wait(int& status);
  /// The thread has stopped at a file, having run for so long.
  void note_call(pid_t thread, std::uint64_t ran_ns);
  void let_go();

 private:
  pid_t thread_ = 0;
  int calls_ = 0;
  bool is_held_ = false;
  cpu_set_t ours_{}, its_{};
};

}  // namespace clperf::trace
