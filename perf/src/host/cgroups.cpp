#include "host/cgroups.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <tuple>
#include <vector>

namespace clperf {
namespace {

// Ours and those above it: Slurm limits the job, and runs us in a step's task. A container may see
// only the last, which is then its own.
std::vector<std::filesystem::path> groups_of(const std::string& controller,
                                             const std::filesystem::path& root) {
  std::vector<std::filesystem::path> groups;
  std::ifstream lines(root / "proc/self/cgroup");
  std::string controllers;
  for (std::string id, path; std::getline(lines, id, ':') &&
                             std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (controllers.empty() ||
        ("," + controllers + ",").find("," + controller + ",") != std::string::npos) {
      groups.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
      for (const auto& part : std::filesystem::path(path).relative_path()) {
        groups.push_back(groups.back() / part);
      }
    }
  }
  return groups;
}

// "max" and -1 both mean that there is no limit.
std::optional<std::uint64_t> amount_from(std::istream& words) {
  std::int64_t amount = 0;
  return words >> amount && amount >= 0 ? std::optional<std::uint64_t>(amount) : std::nullopt;
}

std::optional<std::uint64_t> amount_in(const std::filesystem::path& file) {
  std::ifstream words(file);
  return amount_from(words);
}

// The kernel drops these pages before it refuses memory.
std::uint64_t file_cache_of(const std::filesystem::path& group, const std::string& prefix) {
  std::uint64_t total = 0;
  std::ifstream stat(group / "memory.stat");
  std::uint64_t bytes = 0;
  for (std::string name; stat >> name >> bytes;) {
    total += name == prefix + "active_file" || name == prefix + "inactive_file" ? bytes : 0;
  }
  return total;
}

}  // namespace

std::uint64_t cgroup_memory_left(const std::string& root) {
  std::uint64_t left = std::numeric_limits<std::uint64_t>::max();
  for (const auto& group : groups_of("memory", root)) {
    for (const auto& [limit_file, use_file, prefix] :
         {std::tuple("memory.max", "memory.current", ""),
          std::tuple("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")}) {
      if (const auto limit = amount_in(group / limit_file)) {
        const std::uint64_t used = amount_in(group / use_file).value_or(0);
        const std::uint64_t held = used - std::min(used, file_cache_of(group, prefix));
        left = std::min(left, *limit - std::min(*limit, held));
      }
    }
  }
  return left;
}

std::size_t usable_cores(const std::string& root) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::uint64_t cores = CPU_COUNT(&allowed);
  for (const auto& group : groups_of("cpu", root)) {
    std::ifstream both(group / "cpu.max");
    const bool unified = both.is_open();
    const auto quota = unified ? amount_from(both) : amount_in(group / "cpu.cfs_quota_us");
    const auto period = unified ? amount_from(both) : amount_in(group / "cpu.cfs_period_us");
    if (quota && period && *period > 0) {
      cores = std::min(cores, (*quota + *period - 1) / *period);
    }
  }
  return std::max<std::size_t>(cores, 1);
}

}  // namespace clperf
