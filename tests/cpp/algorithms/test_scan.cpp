#include <cmath>
#include <numeric>

#include "bench.hpp"

namespace clperf {
namespace {

template <typename T>
std::vector<T> prefix_sums(std::vector<T> x, scan_kind kind) {
  if (kind == scan_kind::inclusive) {
    std::inclusive_scan(x.begin(), x.end(), x.begin());
  } else {
    std::exclusive_scan(x.begin(), x.end(), x.begin(), T{0});
  }
  return x;
}

class scanning : public on_each_path {
 protected:
  template <typename T>
  buffer<T> scanned(const std::vector<T>& x, scan_kind kind, tuned::schedule order = {}) {
    auto y = poisoned<T>(state(), x.size());
    tuned::scheduled_scan(state(), kind, state().upload(x), y, order)();
    return y;
  }

  template <typename T>
  void expect_right_at_boundaries(scan_kind kind, tuned::schedule order = {}) {
    scanned<T>({1}, kind, order);
    const std::size_t width = GetParam() == kernel_path::cpu ? 8 : 16 / sizeof(T);
    auto sizes = sizes_around(tile_size(width));
    // A GPU looks back at 16 tiles at a time, and beyond 30 it takes larger ones.
    sizes.insert(sizes.end(), {30 * tile_size(width), 35 * tile_size(width) + 1});
    for (const std::size_t n : sizes) {
      const auto x = to_vector(summable_input<T>(n, n));
      EXPECT_TRUE(holds(scanned(x, kind, order), prefix_sums(x, kind)));
    }
  }

  void expect_right_every_time(std::size_t n) {
    // The inputs change, so a status that an earlier launch left would give a wrong sum.
    std::vector<buffer<std::uint32_t>> inputs;
    std::vector<std::vector<std::uint32_t>> expected;
    for (const std::uint64_t seed : {1, 2, 3}) {
      const auto x = to_vector(random_input<std::uint32_t>(n, seed));
      inputs.push_back(state().upload(x));
      expected.push_back(prefix_sums(x, scan_kind::inclusive));
    }
    const auto x = poisoned<std::uint32_t>(state(), n);
    const auto y = poisoned<std::uint32_t>(state(), n);
    const work run = tuned::scan(state(), scan_kind::inclusive, x, y);
    for (int repeat = 0; repeat < race_repeats(); ++repeat) {
      x.storage().copy(inputs[repeat % 3].storage(), x.bytes());
      run();
      ASSERT_TRUE(holds(y, expected[repeat % 3])) << "repeat " << repeat;
    }
  }
};

TEST_P(scanning, uint_inclusive) {
  expect_right_at_boundaries<std::uint32_t>(scan_kind::inclusive);
}
TEST_P(scanning, float_exclusive) { expect_right_at_boundaries<float>(scan_kind::exclusive); }
TEST_P(scanning, double_inclusive) { expect_right_at_boundaries<double>(scan_kind::inclusive); }

TEST_P(scanning, finishes_when_no_predecessor_has_started) {
  expect_right_at_boundaries<std::uint32_t>(scan_kind::exclusive, {.reversed = true});
}

TEST_P(scanning, an_input_that_gets_the_largest_tiles) {
  const auto x = to_vector(random_input<std::uint32_t>(1'300'003, 1));
  EXPECT_TRUE(holds(scanned(x, scan_kind::inclusive), prefix_sums(x, scan_kind::inclusive)));
}

TEST_P(scanning, infinity_and_nan_reach_only_what_follows_them) {
  constexpr std::size_t n = 100'003;
  constexpr std::size_t infinite_at = 40'001;
  constexpr std::size_t nan_at = 70'002;
  std::vector<float> x(n, 1);
  x[3] = -0.0F;
  x[infinite_at] = std::numeric_limits<float>::infinity();
  x[nan_at] = std::nanf("");
  const auto y = scanned(x, scan_kind::exclusive);
  EXPECT_EQ(y.get(infinite_at), infinite_at - 1);
  EXPECT_TRUE(std::isinf(y.get(infinite_at + 1)));
  EXPECT_TRUE(std::isinf(y.get(nan_at)));
  EXPECT_TRUE(std::isnan(y.get(nan_at + 1)));
  EXPECT_TRUE(std::isnan(y.get(n - 1)));
}

TEST_P(scanning, look_back_is_right_every_time) {
  expect_right_every_time(500'009);
  // Beyond 2^22 elements, the PTX path polls in another way.
  if (test_device().type == "gpu") {
    expect_right_every_time(5'000'011);
  }
}

INSTANTIATE_TEST_SUITE_P(path, scanning, all_paths(), path_name);

}  // namespace
}  // namespace clperf
