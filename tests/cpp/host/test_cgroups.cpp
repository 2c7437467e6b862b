// tests/python/system/test_machine.py holds the Python side to the same folders.
#include <gtest/gtest.h>

#include <limits>

#include "host/cgroups.hpp"

namespace clperf {
namespace {

TEST(cgroups, limit_memory_and_cores_from_any_level_and_in_either_version) {
  for (const std::string name : {"slurm", "docker-v1"}) {
    const std::string root = CLPERF_FIXTURES "/cgroups/" + name;
    EXPECT_EQ(cgroup_memory_left(root), 6000) << name;
    EXPECT_EQ(usable_cores(root), 1) << name;
  }
  EXPECT_EQ(cgroup_memory_left(CLPERF_FIXTURES), std::numeric_limits<std::uint64_t>::max());
}

}  // namespace
}  // namespace clperf
