#include "shared_core.hpp"

#include <sys/wait.h>

#include <csignal>
#include <ctime>

namespace clperf::trace {
namespace {

constexpr long longest_gap_ns = 500'000;
// A timer that is due before the kernel's next tick would cost as much as a stop.
constexpr timespec patience = {0, 5'000'000};
// After the last of these, the scheduler gets a chance to find a processor that is less busy.
constexpr int fewest_calls = 4, most_calls = 1000;

sigset_t child_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return signals;
}

}  // namespace

shared_core::shared_core() { sched_getaffinity(0, sizeof(ours_), &ours_); }

pid_t shared_core::wait(int& status) {
  const sigset_t signals = child_signal();
  pid_t found = 0;
  while ((found = waitpid(-1, &status, is_held_ ? __WALL | WNOHANG : __WALL)) == 0) {
    if (sigtimedwait(&signals, nullptr, &patience) < 0) {
      let_go();
    }
  }
  if (found != thread_) {
    let_go();
  }
  return found;
}

void shared_core::note_call(pid_t thread, std::uint64_t ran_ns) {
  if (ran_ns > longest_gap_ns || calls_ == most_calls) {
    let_go();
  }
  thread_ = thread;
  if (++calls_ != fewest_calls || CPU_COUNT(&ours_) < 2) {
    return;
  }
  const int processor = sched_getcpu();
  if (sched_getaffinity(thread, sizeof(its_), &its_) == 0 && CPU_ISSET(processor, &its_)) {
    const sigset_t signals = child_signal();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    cpu_set_t one{};
    CPU_SET(processor, &one);
    is_held_ = sched_setaffinity(thread, sizeof(one), &one) == 0;
    sched_setaffinity(0, sizeof(one), is_held_ ? &one : &ours_);
  }
}

void shared_core::let_go() {
  if (is_held_) {
    sched_setaffinity(thread_, sizeof(its_), &its_);
    sched_setaffinity(0, sizeof(ours_), &ours_);
  }
  is_held_ = false;
  calls_ = 0;
}

}  // namespace clperf::trace
