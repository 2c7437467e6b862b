// Runs cases, and the tuned algorithms, outside any workload.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "algorithms.hpp"
#include "case/case_run.hpp"

namespace clperf {

/// CLPERF_DEVICE, else the default device.
const device_info& test_device();

/// Runs `body` as a case of 16 elements and 3 trials, once `adjust` has changed its options.
record run_body(
    const std::function<void(state&)>& body,
    const std::function<void(options&)>& adjust = [](options&) {},
    backend_factory backend = host_backend, const device_info& device = {},
    element_type type = type_of<float>);

/// A test for each kernel path. A CPU runs the portable GPU path too.
class on_each_path : public testing::TestWithParam<kernel_path> {
 protected:
  void SetUp() override;
  clperf::state& state() { return state_.value(); }

  /// The elements in a tile of the algorithm prepared last, if its vectors have this width.
  [[nodiscard]] std::size_t tile_size(std::size_t fixed_width = 1) const;
  [[nodiscard]] std::uint64_t scratch_bytes() const { return result_.scratch_bytes; }

 private:
  options chosen_;
  record result_;
  shared_setup setup_;
  std::optional<case_run> run_;
  std::optional<clperf::state> state_;
};

inline auto all_paths() {
  return testing::Values(kernel_path::cpu, kernel_path::gpu, kernel_path::ptx);
}

std::string path_name(const testing::TestParamInfo<kernel_path>& info);

/// 1, 2, 3, the neighbours of one, two and five tiles, and seeded sizes in between.
std::vector<std::size_t> sizes_around(std::size_t tile);

/// How often to repeat a kernel whose work-groups race each other.
int race_repeats();

template <typename Input>
auto to_vector(const Input& input) {
  std::vector<typename Input::value_type> values(input.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = input[i];
  }
  return values;
}

template <typename T>
buffer<T> poisoned(state& state, std::size_t n) {
  auto output = state.output<T>(n);
  output.storage().fill(poison_word, output.bytes());
  return output;
}

/// Bit for bit, so that NaN equals itself and -0 differs from +0.
template <typename T>
testing::AssertionResult holds(const buffer<T>& actual, const std::vector<T>& expected) {
  static std::vector<T> got;
  got.resize(actual.size());
  actual.storage().read(0, got.data(), actual.bytes());
  if (got.size() == expected.size() &&
      std::memcmp(static_cast<void*>(got.data()), expected.data(), actual.bytes()) == 0) {
    return testing::AssertionSuccess();
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (ordered_bits(got[i]) != ordered_bits(expected.at(i))) {
      return testing::AssertionFailure()
             << "index " << i << " of " << got.size() << ": " << got[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionFailure() << got.size() << " elements, not " << expected.size();
}

}  // namespace clperf
