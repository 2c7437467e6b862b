#include <cmath>
#include <numeric>

#include "bench.hpp"
#include "philox.hpp"

namespace clperf {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

class streaming : public on_each_path {
 protected:
  template <typename T>
  T reduced(reduction op, const std::vector<T>& x) {
    const auto result = poisoned<T>(state(), 1);
    const counted_work run = tuned::reduce(state(), op, state().upload(x), result);
    // A second launch finds the first one's counter.
    run(x.size());
    result.set(0, 99);
    run(x.size());
    return result.get(0);
  }

  template <typename T>
  void expect_exact_sums() {
    reduced<T>(reduction::sum, {1});
    for (const std::size_t n : sizes_around(tile_size())) {
      const auto x = to_vector(summable_input<T>(n, n));
      EXPECT_EQ(reduced(reduction::sum, x), std::accumulate(x.begin(), x.end(), 0.0L)) << n;
    }
  }
};

TEST_P(streaming, copy_keeps_every_bit_and_stays_inside_its_range) {
  tuned::copy(state(), poisoned<float>(state(), 1), poisoned<float>(state(), 1));
  for (const std::size_t n : sizes_around(tile_size())) {
    auto x = to_vector(random_input<float>(n, n));
    x[n / 3] = -0.0F;
    x[n / 2] = -infinity;
    x[n - 1] = std::nanf("");
    const auto y = poisoned<float>(state(), n + 64);
    tuned::copy(state(), state().upload(x), y)();
    x.resize(n + 64, std::bit_cast<float>(poison_word));
    EXPECT_TRUE(holds(y, x));
  }
}

TEST_P(streaming, saxpy_matches_the_host) {
  tuned::saxpy(state(), 1, poisoned<double>(state(), 1), poisoned<double>(state(), 1));
  for (const std::size_t n : sizes_around(tile_size())) {
    const auto x = random_input<double>(n, 1);
    const auto y = random_input<double>(n, 2);
    const auto device_y = state().upload(y);
    tuned::saxpy(state(), 2.5, state().upload(x), device_y)();
    EXPECT_NO_THROW(check_elements(device_y, [&](std::size_t i) { return 2.5L * x[i] + y[i]; },
                                   {.roundings = 3}))
        << n;
  }
}

TEST_P(streaming, series_matches_the_closed_form) {
  const auto series = unary_function::series;
  tuned::transform(state(), series, poisoned<float>(state(), 1), poisoned<float>(state(), 1));
  for (const std::size_t n : sizes_around(tile_size())) {
    const auto x = random_input<float>(n, n);
    const auto y = poisoned<float>(state(), n);
    tuned::transform(state(), series, state().upload(x), y)();
    const auto closed_form = [&](std::size_t i) {
      return (1 - std::pow(double{x[i]}, series_terms)) / (1 - double{x[i]});
    };
    EXPECT_NO_THROW(check_elements(y, closed_form, {.roundings = 2 * series_terms})) << n;
  }
}

// The known answers that are published with Random123.
TEST(philox, gives_the_published_answers) {
  EXPECT_EQ(philox({}, 0), (philox_words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~0ULL),
            (philox_words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
            (philox_words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_P(streaming, random_numbers_are_philox_and_stay_inside_their_range) {
  for (const std::size_t n : {1, 2047, 4096, 10'003}) {
    const auto y = poisoned<float>(state(), n + 8);
    tuned::uniform_random(state(), n << 31U, y.as(type_of<float>, n))();
    auto expected = to_vector(generate(n, [&](auto i) { return philox_uniform(i, n << 31U); }));
    expected.resize(n + 8, std::bit_cast<float>(poison_word));
    EXPECT_TRUE(holds(y, expected));
  }
}

TEST_P(streaming, float_sums_are_exact) { expect_exact_sums<float>(); }
TEST_P(streaming, double_sums_are_exact) { expect_exact_sums<double>(); }

TEST_P(streaming, a_sum_passes_on_nan_and_infinity) {
  std::vector<float> x(100'003, 1);
  x[77'777] = infinity;
  EXPECT_EQ(reduced(reduction::sum, x), infinity);
  x[5] = std::nanf("");
  EXPECT_TRUE(std::isnan(reduced(reduction::sum, x)));
}

TEST_P(streaming, extremes_are_found_on_each_side_of_a_boundary_and_pass_over_nan) {
  reduced<float>(reduction::min, {1});
  const std::size_t tile = tile_size();
  const std::size_t n = 2 * tile + 37;
  for (const std::size_t at : {std::size_t{0}, tile - 1, tile, 2 * tile - 1, 2 * tile, n - 1}) {
    auto x = to_vector(random_input<float>(n, at));
    x[7] = std::nanf("");
    x[at] = -infinity;
    EXPECT_EQ(reduced(reduction::min, x), -infinity) << at;
    x[at] = 2;
    EXPECT_EQ(reduced(reduction::max, x), 2) << at;
  }
}

// The input changes from run to run, or a result left by the run before would pass.
TEST_P(streaming, the_last_group_of_a_reduction_sees_every_other) {
  constexpr std::size_t n = 3'000'017;
  std::vector<std::pair<buffer<float>, double>> inputs;
  for (const std::uint64_t seed : {1, 2, 3}) {
    const auto terms = to_vector(summable_input<float>(n, seed));
    inputs.emplace_back(state().upload(terms), std::accumulate(terms.begin(), terms.end(), 0.0));
  }
  const auto x = poisoned<float>(state(), n);
  const auto result = poisoned<float>(state(), 1);
  const counted_work run = tuned::reduce(state(), reduction::sum, x, result);
  for (int repeat = 0; repeat < race_repeats(); ++repeat) {
    const auto& [input, expected] = inputs[repeat % inputs.size()];
    x.storage().copy(input.storage(), x.bytes());
    result.set(0, infinity);
    run(n);
    ASSERT_EQ(result.get(0), expected) << "repeat " << repeat;
  }
}

INSTANTIATE_TEST_SUITE_P(path, streaming, all_paths(), path_name);

}  // namespace
}  // namespace clperf
