#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "host/host.hpp"

namespace clperf {
namespace {

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof(set), &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

// A driver's worker threads exist already, so the calling thread's mask is not enough.
bool confine_all_threads(const std::vector<int>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) {
    CPU_SET(cpu, &set);
  }
  std::error_code unreadable;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
    sched_setaffinity(std::stoi(task.path().filename()), sizeof(set), &set);
  }
  return allowed_cpus() == cpus;
}

}  // namespace

void limit_threads(std::size_t threads) {
  for (const char* name : {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "LP_NUM_THREADS"}) {
    setenv(name, std::to_string(threads).c_str(), 1);
  }
}

pinning::pinning(std::size_t count, std::size_t place) : allowed_(allowed_cpus()) {
  const std::ptrdiff_t taken = std::min(static_cast<std::ptrdiff_t>(count), std::ssize(allowed_));
  const std::ptrdiff_t places = taken > 0 ? std::ssize(allowed_) / taken : 1;
  const auto end = allowed_.end() - static_cast<std::ptrdiff_t>(place) % places * taken;
  cpus_.assign(end - taken, end);
  if (!confine_all_threads(cpus_)) {
    cpus_.clear();
  }
}

pinning::~pinning() { confine_all_threads(allowed_); }

}  // namespace clperf
