#include <unistd.h>

#include <filesystem>
#include <future>

#include "bench.hpp"
#include "case/known_outputs.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

// Runs a case whose output is all ones, but for `last`.
class known_outputs_file : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(file_); }

  record run(proof_request proof, std::uint8_t last, std::size_t size = 19,
             std::uint64_t seed = 1) {
    elements_checked = 0;
    const auto body = [&](state& state) {
      const auto output = state.output<std::uint8_t>(size);
      state.measure([&] {
        std::fill_n(output.data<std::uint8_t>(), size, 1);
        output.set(size - 1, last);
      });
      state.verify(output, [&](std::size_t) -> std::uint8_t {
        ++elements_checked;
        return 1;
      });
    };
    return run_body(body, [&](options& chosen) {
      chosen.known_outputs = file_;
      chosen.proof = proof;
      chosen.seed = seed;
    });
  }

  int elements_checked = 0;
  std::string file_ = testing::TempDir() + "clperf-known-" + std::to_string(getpid());
};

TEST_F(known_outputs_file, the_same_bytes_are_checked_once) {
  ASSERT_EQ(run(proof_request::full, 1).outcome, outcome::ok);
  const record later = run(proof_request::none, 1);
  EXPECT_EQ(later.outcome, outcome::ok);
  EXPECT_TRUE(later.verified);
  EXPECT_EQ(elements_checked, 0);
}

TEST_F(known_outputs_file, the_others_wait_for_the_first_ones_digest) {
  const any_buffer output(allocate_on_host(3), type_of<std::uint8_t>, 3);
  const auto check = [&] { ++elements_checked; };
  known_outputs first(file_, "inputs", true);
  auto other = std::async(std::launch::async,
                          [&] { known_outputs(file_, "inputs", false).verify(output, check); });
  EXPECT_EQ(other.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  first.verify(output, check);
  first = {};
  other.get();
  EXPECT_EQ(elements_checked, 1);
}

TEST_F(known_outputs_file, one_other_byte_is_wrong) {
  for (const std::size_t size : {3, 16, 19}) {
    ASSERT_EQ(run(proof_request::full, 1, size).outcome, outcome::ok);
    EXPECT_EQ(run(proof_request::none, 2, size).outcome, outcome::wrong);
  }
}

TEST_F(known_outputs_file, a_wrong_output_is_not_noted) {
  ASSERT_EQ(run(proof_request::full, 2).outcome, outcome::wrong);
  EXPECT_EQ(run(proof_request::none, 2).outcome, outcome::wrong);
}

TEST_F(known_outputs_file, a_proof_and_other_inputs_are_always_checked) {
  ASSERT_EQ(run(proof_request::full, 1).outcome, outcome::ok);
  run(proof_request::full, 1);
  EXPECT_EQ(elements_checked, 19);
  for (int i = 0; i < 2; ++i) {
    run(proof_request::none, 1, 19, 2);
    EXPECT_EQ(elements_checked, 19);
  }
}

}  // namespace
}  // namespace clperf
