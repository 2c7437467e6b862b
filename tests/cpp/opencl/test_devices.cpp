#include <gtest/gtest.h>

#include "clperf/errors.hpp"
#include "opencl/devices.hpp"
#include "opencl/tuning.hpp"

namespace clperf {
namespace {

device_info described(const char* index, const char* name, const char* type, std::size_t units) {
  device_info device;
  device.index = index;
  device.key = device.name = name;
  device.type = type;
  device.compute_units = units;
  return device;
}

const std::vector<device_info> machine = {described("0:0", "Many Cores", "cpu", 256),
                                          described("1:0", "Card 100", "gpu", 20),
                                          described("1:1", "Card 200", "gpu", 132)};

TEST(select_device, prefers_the_largest_gpu_then_the_cpu) {
  EXPECT_EQ(select_device(machine, "").index, "1:1");
  EXPECT_EQ(select_device({machine[0]}, "").index, "0:0");
  EXPECT_THROW(select_device({}, ""), unsupported);
}

TEST(select_device, takes_a_type_an_index_or_part_of_a_name) {
  EXPECT_EQ(select_device(machine, " CPU ").index, "0:0");
  EXPECT_EQ(select_device(machine, "1:0").index, "1:0");
  EXPECT_EQ(select_device(machine, "card 1").index, "1:0");
}

TEST(select_device, never_falls_back_or_guesses) {
  EXPECT_THROW(select_device({machine[0]}, "gpu"), usage_error);
  EXPECT_THROW(select_device(machine, "2:0"), usage_error);
  EXPECT_THROW(select_device(machine, "card"), usage_error);
}

TEST(tuning_files, go_from_device_to_vendor_to_type) {
  device_info device = described("0:0", "NVIDIA H200", "gpu", 132);
  device.vendor = "NVIDIA Corporation";
  device.nvidia_architecture = 90;
  using names = std::vector<std::string>;
  EXPECT_EQ(tuning_files(device, kernel_path::ptx), (names{"nvidia-h200", "nvidia-gpu", "gpu"}));
  EXPECT_EQ(tuning_files(device, kernel_path::gpu), names{"gpu"});
}

}  // namespace
}  // namespace clperf
