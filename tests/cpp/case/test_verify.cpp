#include <cmath>
#include <numeric>

#include "bench.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

template <typename T>
buffer<T> on_host(const std::vector<T>& values) {
  buffer<T> made(
      any_buffer(allocate_on_host(values.size() * sizeof(T)), type_of<T>, values.size()));
  made.write(values);
  return made;
}

std::string complaint(const work& check) {
  try {
    check();
  } catch (const wrong_result& error) {
    return error.what();
  }
  return "";
}

using uints = std::vector<std::uint32_t>;

std::string sort_complaint(const uints& input, const uints& output, const uints& origins = {}) {
  return complaint([&] {
    const key_source source = [&](std::size_t i) { return input[i]; };
    check_sorted(on_host(output), source);
    if (!origins.empty()) {
      check_stable_order(on_host(origins), source);
    }
  });
}

TEST(matches, never_accepts_nan) {
  const float nan = std::nanf("");
  EXPECT_FALSE(matches(nan, 1, {.roundings = 1e30}));
  EXPECT_FALSE(matches(1.0F, nan, {.roundings = 1e30}));
  EXPECT_FALSE(matches(nan, nan, {}));
  EXPECT_TRUE(std::isnan(std::bit_cast<float>(poison_word)));
  EXPECT_TRUE(std::isnan(std::bit_cast<double>(std::uint64_t{poison_word} * 0x100000001U)));
}

TEST(matches, accepts_an_infinity_only_for_itself) {
  const float inf = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(matches(inf, inf, {}));
  EXPECT_FALSE(matches(1e38F, inf, {}));
  EXPECT_FALSE(matches(inf, 1e38, {}));
}

TEST(matches, scales_with_the_value_and_the_type) {
  for (const float scale : {0x1p-60F, 1.0F, 0x1p60F}) {
    EXPECT_TRUE(matches(scale * (1 + 0x1p-22F), scale, {.roundings = 4}));
    EXPECT_FALSE(matches(scale * (1 + 0x1p-21F), scale, {.roundings = 4}));
  }
  EXPECT_FALSE(matches(1 + 0x1p-40, 1, {.roundings = 4}));
  EXPECT_TRUE(matches(1e-8F, 0, {.roundings = 4, .magnitude = 1}));
  EXPECT_FALSE(matches(100'000'001, 100'000'000, {.roundings = 1e9}));
}

TEST(check_elements, names_the_first_bad_index_and_both_values) {
  std::vector<float> values(9'000'001, 2);
  const auto check = [&] { check_elements(on_host(values), [](std::size_t) { return 2.0; }, {}); };
  EXPECT_EQ(complaint(check), "");
  values.back() = 5;
  EXPECT_EQ(complaint(check), "index 9000000: got 5, expected 2");
  values[4'194'304] = 3.5F;
  EXPECT_EQ(complaint(check), "index 4194304: got 3.5, expected 2");
}

TEST(check_sorted, wants_order_and_the_same_keys) {
  const uints input = {5, 1, 3, 3};
  EXPECT_EQ(sort_complaint(input, {1, 3, 3, 5}), "");
  EXPECT_EQ(sort_complaint(input, {1, 3, 5, 3}), "index 3: got 3, expected at least 5");
  EXPECT_EQ(sort_complaint(input, {1, 3, 5, 5}), "index 2: got 5, expected 3");
  EXPECT_EQ(sort_complaint(input, {2, 3, 3, 4}), "index 0: got 2, expected 1");
}

TEST(check_stable_order, wants_equal_keys_in_their_first_order) {
  const uints input = {5, 1, 3, 3};
  const uints output = {1, 3, 3, 5};
  EXPECT_EQ(sort_complaint(input, output, {1, 2, 3, 0}), "");
  for (const uints& origins : {uints{1, 3, 2, 0}, uints{1, 2, 2, 0}, uints{1, 2, 9, 0}}) {
    EXPECT_TRUE(sort_complaint(input, output, origins).starts_with("index 2")) << origins[2];
  }
}

TEST(summable_input, has_no_zero_and_sums_without_rounding) {
  const auto x = summable_input<float>(1U << 24U, 1);
  float narrow = 0;
  double wide = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_NE(x[i], 0);
    narrow += x[i];
    wide += x[i];
  }
  EXPECT_EQ(narrow, wide);
}

template <typename T>
void expect_bulk_as_single() {
  const auto input = random_input<T>(1000, 7);
  std::vector<T> drawn(input.size() - 3);
  draw_usual(input.function().start, drawn.data(), 3, input.size());
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    ASSERT_EQ(drawn[i], input[i + 3]);
  }
}

TEST(random_input, is_the_same_in_bulk) {
  expect_bulk_as_single<float>();
  expect_bulk_as_single<double>();
  expect_bulk_as_single<std::uint32_t>();
}

TEST(random_input, depends_on_the_seed_alone) {
  const auto x = to_vector(random_input<float>(10'000, 1));
  EXPECT_EQ(x, to_vector(random_input<float>(10'000, 1)));
  EXPECT_NE(x, to_vector(random_input<float>(10'000, 2)));
  EXPECT_NEAR(std::accumulate(x.begin(), x.end(), 0.0) / 10'000, 0.5, 0.01);
}

}  // namespace
}  // namespace clperf
