// The limits that containers, systemd and Slurm set through control groups, of either version.
// `root` is where /proc and /sys are looked for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace clperf {

/// The largest number if there is no limit.
std::uint64_t cgroup_memory_left(const std::string& root = "/");

/// The processors that this process may run on, or fewer if its quota of time is smaller.
std::size_t usable_cores(const std::string& root = "/");

}  // namespace clperf
