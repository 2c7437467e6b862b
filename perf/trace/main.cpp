// clperf_trace LOG RULES COMMAND...: runs a command, logs the files that it and its children use,
// and shows them what the rules say. It needs no privilege. Where the system forbids tracing, the
// command runs all the same and the log stays empty, unless its writing was to be kept private.
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <map>
#include <set>
#include <stdexcept>

#include "../layer/ledger.hpp"
#include "confinement.hpp"
#include "file_watch.hpp"
#include "shared_core.hpp"

namespace {

using namespace clperf::trace;

constexpr int exit_broken = 4;
// As PTRACE_O_TRACESYSGOOD marks the end of a system call.
constexpr int end_of_call = SIGTRAP | 0x80;

pid_t start(char** command, bool must_trace) {
  int gate[2];
  const pid_t child = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    std::perror("broken: cannot start a process");
    _exit(exit_broken);
  }
  bool attached = false;
  if (child == 0) {
    close(gate[1]);
    // With no tracer, every call that should stop would fail instead.
    const bool traced =
        read(gate[0], &attached, sizeof(attached)) > 0 && attached && filter_calls(must_trace);
    if (must_trace && !traced) {
      std::fputs(
          "this system forbids tracing (ptrace), which keeps an application from writing "
          "your files\n",
          stderr);
      _exit(exit_broken);
    }
    execv(command[0], command);
    std::fprintf(stderr, "broken: cannot start %s: %s\n", command[0], std::strerror(errno));
    _exit(exit_broken);
  }
  const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                       PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACESYSGOOD |
                       PTRACE_O_EXITKILL;
  attached = ptrace(PTRACE_SEIZE, child, nullptr, options) == 0;
  [[maybe_unused]] const auto written = write(gate[1], &attached, sizeof(attached));
  return child;
}

std::uint64_t own_work_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

// For a program whose whole run is timed. Finding a kept file takes longer than finding none, so
// our own work is left out, unless the device was at work meanwhile.
void leave_out(std::uint64_t work_ns) {
  using clperf::layer::book;
  if (book != nullptr && book->unfinished == 0) {
    book->paused_ns += work_ns;
  }
}

// A call that is led to a copy stops twice. The call itself, which the other side pays for too,
// takes a few microseconds of the time in between, or all that is more than a stop can take.
std::uint64_t second_stop_ns(std::uint64_t resumed_at) {
  constexpr std::uint64_t usual_call_ns = 3'000, longest_stop_ns = 100'000;
  const std::uint64_t between = clperf::layer::now() - resumed_at;
  return std::clamp(between, usual_call_ns, longest_stop_ns) - usual_call_ns;
}

// A program that has yet to wait for its device takes its turns here, or the start of a script
// would meet other noise than the other side's.
void offer_turn() {
  using namespace clperf::layer;
  if (book != nullptr && book->waits_ended == 0) {
    end_turn_if_due(now());
  }
}

class tracer {
 public:
  tracer(const rules& given, file_log& log)
      : is_private_(!given.own_files.empty()), log_(log), watch_(given, log) {}

  /// Returns the status that `child` ended with.
  int follow(pid_t child) {
    int status = 0;
    for (pid_t thread = 0; (thread = core_.wait(status)) > 0;) {
      if (WIFSTOPPED(status)) {
        resume(thread, status >> 16, WSTOPSIG(status));
      } else if (thread == child) {
        break;
      } else {
        forget(thread);
      }
    }
    watch_.link_outputs();
    return status;
  }

 private:
  struct thread_state {
    scratch room;
    std::optional<stopped_call> changed;
    std::uint64_t resumed_at = 0;
    std::string current_folder;
  };

  void forget(pid_t thread) {
    threads_.erase(thread);
    moving_.erase(thread);
  }

  void resume(pid_t thread, int event, int signal) {
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      ptrace(PTRACE_LISTEN, thread, nullptr, 0);
      return;
    }
    // While we wait for a processor, another thread of the program may have it.
    const auto clock = threads_.size() > 1 ? own_work_ns : clperf::layer::now;
    const std::uint64_t began = clock();
    unsigned long message = 0;
    if (event != 0) {
      ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &message);
    }
    if (event == PTRACE_EVENT_EXEC) {
      // The message is the id that the thread had before.
      forget(message);
      forget(thread);
      if (filtering_) {
        watch_.note_program(thread);
      }
    }
    thread_state& state = threads_[thread];
    const std::uint64_t ran_ns = clperf::layer::now() - state.resumed_at;
    if (event == PTRACE_EVENT_SECCOMP && message != shows_processors) {
      begin_call(thread, state, message);
    } else if (signal == end_of_call && state.changed && state.changed->finish()) {
      state.changed.reset();
    }
    if (event == PTRACE_EVENT_SECCOMP && message == 0 && !watch_.asked_the_kernel()) {
      core_.note_call(thread, ran_ns);
    } else if (signal != end_of_call) {
      core_.let_go();
    }
    if (signal == end_of_call) {
      leave_out(second_stop_ns(state.resumed_at));
    } else {
      leave_out(clock() - began);
    }
    if (event == PTRACE_EVENT_SECCOMP) {
      offer_turn();
    }
    state.resumed_at = clperf::layer::now();
    ptrace(state.changed ? PTRACE_SYSCALL : PTRACE_CONT, thread, nullptr,
           event == 0 && signal != end_of_call ? signal : 0);
  }

  void begin_call(pid_t thread, thread_state& state, unsigned long remark) {
    filtering_ = true;
    if (remark == foreign_call && is_private_) {
      throw std::runtime_error("it runs a 32-bit program, which cannot be kept from your files");
    }
    moving_.erase(thread);
    stopped_call call(thread, state.current_folder);
    if (remark != 0) {
      log_.note("unseen", remark == foreign_call
                              ? "it runs a 32-bit program, whose files cannot be followed"
                              : "it reaches files by other ways than their paths, such as mounts");
    } else {
      watch_.inspect(call);
    }
    if (remark != 0 || may_move_threads(call.number())) {
      moving_.insert(thread);
      for (auto& [_, each] : threads_) {
        each.current_folder.clear();
      }
    } else if (!moving_.empty()) {
      state.current_folder.clear();
    }
    if (call.go_ahead(state.room)) {
      state.changed = std::move(call);
    }
  }

  bool is_private_, filtering_ = false;
  file_log& log_;
  file_watch watch_;
  shared_core core_;
  std::map<pid_t, thread_state> threads_;
  /// Those whose last call may yet change a current folder. None is remembered meanwhile.
  std::set<pid_t> moving_;
};

int trace(char** words) {
  const rules given(words[2]);
  file_log log(words[1]);
  const bool is_private = !given.own_files.empty();
  if (is_private) {
    confine_writing(given);
  }
  clperf::layer::open_ledger();
  tracer follower(given, log);
  leave_out(own_work_ns());
  const pid_t child = start(words + 3, is_private);
  // Whoever talks to the command must see these close when the command closes them.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  // A limit on the size of files is then an error that we can name.
  std::signal(SIGXFSZ, SIG_IGN);
  const int status = follower.follow(child);
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  // Freeing a large reference's rules would count as the old code's time.
  _exit(WEXITSTATUS(status));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: clperf_trace LOG RULES COMMAND...\n", stderr);
    return 2;
  }
  try {
    return trace(argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "clperf stopped it: %s\n", error.what());
    return exit_broken;
  }
}
