#include <filesystem>

#include "bench.hpp"

namespace clperf {
namespace {

// More than one piece of a comparison.
constexpr std::size_t counted = 300'000;

class reference_outputs : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  // Counts up from 1, and multiplies the last two by `factor`.
  record counting(float factor, bool as_reference, const closeness& allowed = {}) {
    const auto body = [&](state& state) {
      const auto y = state.output<float>(counted);
      state.measure([&] {
        for (std::size_t i = 0; i < counted; ++i) {
          y.data<float>()[i] = static_cast<float>(i + 1) * (i + 2 < counted ? 1 : factor);
        }
      });
      state.verify_against_reference("y", y, allowed);
    };
    const workload description{.name = "test",
                               .types = {{type_of<float>, body}},
                               .variants = {{.name = "only", .runs_on = host_backend}}};
    const std::vector<const char*> words = {"perf_test", "16", "1"};
    options chosen = parse_options(description, 3, words.data()).value();
    chosen.proof = proof_request::none;
    (as_reference ? chosen.leave_outputs : chosen.expected_outputs) = folder_;
    return run_case(description, chosen, {});
  }

 private:
  std::string folder_ = testing::TempDir() + "outputs-XXXXXX";
};

TEST_F(reference_outputs, no_check_is_claimed_without_a_reference) {
  const record alone = counting(1, false);
  EXPECT_EQ(alone.outcome, outcome::ok);
  EXPECT_FALSE(alone.verified || alone.checked_by_reference);
}

TEST_F(reference_outputs, a_difference_is_placed_and_counted) {
  counting(1, true);
  EXPECT_TRUE(counting(1.0000002F, false).checked_by_reference);
  const record doubled = counting(2, false);
  EXPECT_EQ(doubled.outcome, outcome::wrong);
  EXPECT_EQ(doubled.message,
            "y[299998]: got 599998, and the reference has 299999 +- 0.57; 2 of 300000 values "
            "differ, and the largest error is 3e+05");
  EXPECT_EQ(counting(2, false, {.relative = 1}).outcome, outcome::ok);
}

}  // namespace
}  // namespace clperf
