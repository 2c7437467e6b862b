#include <algorithm>
#include <map>
#include <numeric>

#include "bench.hpp"

namespace clperf {
namespace {

using positions = std::vector<std::uint32_t>;

constexpr tuned::schedule by_digits{.merges = false};
constexpr tuned::schedule by_merging{.merges = true};

positions counting(std::size_t n) {
  positions values(n);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <typename T>
std::pair<std::vector<T>, positions> sorted_on_host(const std::vector<T>& keys) {
  positions order = counting(keys.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return ordered_bits(keys[a]) < ordered_bits(keys[b]); });
  return {to_vector(generate(keys.size(), [&](std::size_t i) { return keys[order[i]]; })), order};
}

// Any bits at all, with one key in four repeating an awkward value. The largest of those is what
// pads a partial tile.
template <typename T>
std::vector<T> awkward_keys(std::size_t n, std::uint64_t seed) {
  using limits = std::numeric_limits<T>;
  using bits = decltype(ordered_bits(T{}));
  const std::vector<T> awkward = {0,
                                  static_cast<T>(-T{0}),
                                  limits::max(),
                                  limits::lowest(),
                                  limits::infinity(),
                                  static_cast<T>(T{0} - limits::infinity()),
                                  limits::denorm_min(),
                                  std::bit_cast<T>(static_cast<bits>(~bits{0})),
                                  std::bit_cast<T>(static_cast<bits>(~bits{0} >> 1U))};
  return to_vector(generate(n, [&, drawn = random_input<bits>(n, seed)](std::size_t i) {
    const std::uint64_t choice = scramble(drawn[i]);
    return choice % 4 == 0 ? awkward[choice / 4 % awkward.size()] : std::bit_cast<T>(drawn[i]);
  }));
}

class sorting : public on_each_path {
 protected:
  template <typename T>
  void expect_sorted(const std::vector<T>& input, bool pairs, tuned::schedule order = {}) {
    const auto keys = state().upload(input);
    const auto values = pairs ? state().upload(counting(input.size())) : buffer<std::uint32_t>();
    tuned::scheduled_sort(state(), keys, values, order)();
    const auto [expected_keys, expected_values] = sorted_on_host(input);
    EXPECT_TRUE(holds(keys, expected_keys));
    if (pairs) {
      EXPECT_TRUE(holds(values, expected_values));
    }
  }

  template <typename T>
  void expect_right_at_boundaries(bool pairs) {
    expect_sorted(awkward_keys<T>(2049, 1), pairs, by_digits);
    // The CPU path changes algorithm after 2^17 keys.
    for (const auto n : sizes_around(GetParam() == kernel_path::cpu ? 1U << 16U : tile_size())) {
      expect_sorted(awkward_keys<T>(n, n), pairs, by_digits);
    }
    if (GetParam() == kernel_path::cpu) {
      return;
    }
    // Runs have 256 keys. The larger sizes have a short last run, and need more launches.
    auto sizes = sizes_around(256);
    sizes.insert(sizes.end(), {4864, 8192, 8193, 20'011});
    for (const std::size_t n : sizes) {
      expect_sorted(awkward_keys<T>(n, n), pairs, by_merging);
    }
  }
};

TEST(ordered_bits, puts_floats_in_their_total_order) {
  const float inf = std::numeric_limits<float>::infinity();
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> ascending = {-nan, -inf, -1, -1e-40F, -0.0F, 0, 1e-40F, 1, inf, nan};
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    EXPECT_LT(ordered_bits(ascending[i - 1]), ordered_bits(ascending[i])) << i;
  }
  EXPECT_LT(ordered_bits(-1), ordered_bits(0));
}

TEST_P(sorting, uint_keys) { expect_right_at_boundaries<std::uint32_t>(false); }
TEST_P(sorting, int_keys) { expect_right_at_boundaries<std::int32_t>(false); }
TEST_P(sorting, float_pairs) { expect_right_at_boundaries<float>(true); }
TEST_P(sorting, double_keys) { expect_right_at_boundaries<double>(false); }
TEST_P(sorting, long_pairs) { expect_right_at_boundaries<std::int64_t>(true); }

TEST_P(sorting, equal_keys_keep_their_order) {
  expect_sorted(std::vector<float>(200'003, 7), true, by_digits);
  expect_sorted(std::vector<float>(10'007, 7), true, by_merging);
}

TEST_P(sorting, on_each_side_of_the_change_from_merging_to_digits) {
  const std::size_t most_merged = 1024 * test_device().compute_units;
  for (const std::size_t more : {0, 1}) {
    expect_sorted(awkward_keys<float>(most_merged + more, 1), true);
    expect_sorted(awkward_keys<double>(2 * most_merged + more, 2), false);
  }
}

TEST_P(sorting, finishes_when_no_predecessor_has_started) {
  expect_sorted(awkward_keys<float>(40'009, 1), true, {.reversed = true, .merges = false});
}

TEST_P(sorting, carries_its_counts_from_portion_to_portion) {
  expect_sorted(awkward_keys<float>(100'003, 1), true, {.merges = false, .portion = 30'000});
}

// A CPU runs a team's atomics out of order, so in the other tests it ranks every tile twice.
TEST_P(sorting, keeps_a_first_ranking_that_is_stable) {
  if (GetParam() != kernel_path::gpu) {
    GTEST_SKIP() << "only the portable path has teams of any size";
  }
  expect_sorted(awkward_keys<std::uint32_t>(40'009, 1), false,
                {.lone_lanes = true, .merges = false});
  expect_sorted(awkward_keys<double>(40'009, 2), true, {.lone_lanes = true, .merges = false});
}

TEST_P(sorting, digits_that_fill_whole_tiles) {
  const auto steps = generate(60'001, [](std::size_t i) -> std::uint32_t {
    return i < 25'000 ? 0x01020304U : 0xFF00FF00U ^ static_cast<std::uint32_t>(i % 3 << 8U);
  });
  expect_sorted(to_vector(steps), false, by_digits);
}

// The CPU's sort of keys takes another course for each of these, and its largest size has a bucket
// that needs more than one round of bins.
TEST_P(sorting, keys_that_are_spread_in_any_way) {
  if (GetParam() != kernel_path::cpu) {
    GTEST_SKIP() << "the others sort by digits";
  }
  using bits = std::uint64_t;
  constexpr bits top = ~bits{0};
  const std::map<std::string, bits (*)(bits)> shapes = {
      {"even", [](bits x) { return x; }},
      // Both look even to the sample. Some slots get more than a block, or more than they hold.
      {"slightly uneven", [](bits x) { return x % 3 == 0 ? x & ~(bits{1} << 55U) : x; }},
      {"even steps", [](bits x) { return x >> 56U << 56U; }},
      {"narrow", [](bits x) { return (x >> 50U) << 32U; }},
      {"exponential", [](bits x) { return x >> (x % 64); }},
      {"two clusters", [](bits x) { return x % 2 == 0 ? x >> 20U : ~(x >> 20U); }},
      {"half zeros", [](bits x) { return x % 2 == 0 ? 0 : x; }},
      {"half the largest", [](bits x) { return x % 2 == 0 ? top : x; }},
      {"half in the middle", [](bits x) { return x % 2 == 0 ? top / 3 : x; }},
      {"neighbours", [](bits x) { return (7 + x % 3) << 32U; }},
      {"all the largest", [](bits /*x*/) { return top; }},
      {"rare outliers", [](bits x) { return x % 9973 == 0 ? x : top / 3; }}};
  const auto expect_shape = [&]<typename T>(T, std::size_t n, auto shape) {
    using own = decltype(ordered_bits(T{}));
    const auto input = to_vector(generate(n, [&](std::size_t i) {
      return std::bit_cast<T>(static_cast<own>(shape(scramble(i)) >> (64 - 8 * sizeof(T))));
    }));
    expect_sorted(input, false);
  };
  for (const auto& [name, shape] : shapes) {
    SCOPED_TRACE(name);
    for (const std::size_t n : {15, 17, 256, 257, 5003, 140'009}) {
      expect_shape(std::uint32_t{}, n, shape);
      expect_shape(double{}, n, shape);
    }
  }
  expect_shape(std::uint32_t{}, 1'200'007, [](bits x) { return x % 5 == 0 ? x >> 14U : x; });
}

TEST_P(sorting, scratch_is_within_15_percent_of_the_input) {
  const auto keys = poisoned<std::uint32_t>(state(), 1U << 20U);
  tuned::sort(state(), keys, {});
  EXPECT_GE(scratch_bytes(), keys.bytes());
  EXPECT_LE(scratch_bytes(), 1.15 * keys.bytes());
}

TEST_P(sorting, look_back_is_right_every_time) {
  const std::size_t n = test_device().type == "gpu" ? 4'200'013 : 140'009;
  // The inputs change, so a count that an earlier sort left would misplace keys.
  std::vector<buffer<float>> inputs;
  std::vector<std::pair<std::vector<float>, positions>> expected;
  for (const std::uint64_t seed : {1, 2, 3}) {
    const auto input = awkward_keys<float>(n, seed);
    inputs.push_back(state().upload(input));
    expected.push_back(sorted_on_host(input));
  }
  const auto fresh_values = state().upload(counting(n));
  const auto keys = poisoned<float>(state(), n);
  const auto values = poisoned<std::uint32_t>(state(), n);
  const work run = tuned::scheduled_sort(state(), keys, values, by_digits);
  for (int repeat = 0; repeat < race_repeats(); ++repeat) {
    keys.storage().copy(inputs[repeat % 3].storage(), keys.bytes());
    values.storage().copy(fresh_values.storage(), values.bytes());
    run();
    ASSERT_TRUE(holds(keys, expected[repeat % 3].first)) << "repeat " << repeat;
    ASSERT_TRUE(holds(values, expected[repeat % 3].second)) << "repeat " << repeat;
  }
}

INSTANTIATE_TEST_SUITE_P(path, sorting, all_paths(), path_name);

}  // namespace
}  // namespace clperf
