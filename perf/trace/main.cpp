// clperf_trace LOG RULES COMMAND...: runs a command, logs the files that it and its children use,
// and redirects them by the rules. It needs no privilege. Where the system forbids tracing, the
// command runs all the same and the log stays empty, unless its writing was to be kept private.
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>

#include "../layer/ledger.hpp"
#include "file_watch.hpp"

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
        read(gate[0], &attached, sizeof(attached)) > 0 && attached && stop_at_paths();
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

// For a program whose whole run is timed. Finding a kept file takes longer than finding none, so
// the search is left out. And a program that has yet to wait for its device takes its turns here,
// or the start of a script would meet other noise than the other side's.
void account_for_stop(std::uint64_t began) {
  using namespace clperf::layer;
  // Anything longer was the turn of another thread, which may be the program's.
  constexpr std::uint64_t longest_search_ns = 200'000;
  if (book == nullptr || book->unfinished != 0) {
    return;
  }
  book->paused_ns += std::min(now() - began, longest_search_ns);
  if (book->waits_ended == 0) {
    end_turn_if_due(now());
  }
}

class tracer {
 public:
  explicit tracer(file_watch& watch) : watch_(watch) {}

  /// Returns the status that `child` ended with.
  int follow(pid_t child) {
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
      if (WIFSTOPPED(status)) {
        resume(thread, status >> 16, WSTOPSIG(status));
      } else if (thread == child) {
        break;
      } else {
        changed_.erase(thread);
      }
    }
    return status;
  }

 private:
  void resume(pid_t thread, int event, int signal) {
    auto how = PTRACE_CONT;
    if (event == PTRACE_EVENT_SECCOMP) {
      how = begin_call(thread) ? PTRACE_SYSCALL : PTRACE_CONT;
    } else if (event == PTRACE_EVENT_EXEC) {
      note_executable(thread);
    } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      how = PTRACE_LISTEN;
    } else if (signal == end_of_call) {
      if (const auto entry = changed_.extract(thread)) {
        entry.mapped().undo();
      }
    }
    ptrace(how, thread, nullptr, event == 0 && signal != end_of_call ? signal : 0);
  }

  /// Whether the call was changed, and has to be put back at its end.
  bool begin_call(pid_t thread) {
    filtering_ = true;
    unsigned long remark = 0;
    ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &remark);
    if (remark == foreign_call) {
      watch_.note("unseen", "it runs a 32-bit program, whose files cannot be followed");
      return false;
    }
    const std::uint64_t began = clperf::layer::now();
    stopped_call call(thread);
    watch_.inspect(call);
    account_for_stop(began);
    if (call.changed()) {
      changed_.insert_or_assign(thread, call);
    }
    return call.changed();
  }

  // The kernel itself opens a script's interpreter.
  void note_executable(pid_t thread) {
    changed_.erase(thread);
    std::error_code gone;
    if (filtering_) {
      watch_.note("read",
                  std::filesystem::read_symlink("/proc/" + std::to_string(thread) + "/exe", gone));
    }
  }

  file_watch& watch_;
  std::map<pid_t, stopped_call> changed_;
  bool filtering_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: clperf_trace LOG RULES COMMAND...\n", stderr);
    return 2;
  }
  const std::vector<rule> rules = read_rules(argv[2]);
  const pid_t child = start(argv + 3, private_files(rules).takes("/"));
  // Whoever talks to the command must see these close when the command closes them.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  clperf::layer::open_ledger();
  file_watch watch(argv[1], rules);
  const int status = tracer(watch).follow(child);
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  return WEXITSTATUS(status);
}
