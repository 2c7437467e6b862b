#include <chrono>
#include <thread>

#include "bench.hpp"

namespace clperf {
namespace {

constexpr std::size_t elements = 50'000;

record proven(const std::function<void(state&)>& body, proof_request proof = proof_request::full) {
  return run_body(body, [&](options& chosen) { chosen.proof = proof; });
}

void fill_with(const buffer<float>& y, float value) {
  std::fill_n(y.data<float>(), y.size(), value);
}
double seven(std::size_t /*index*/) { return 7; }
buffer<float> zeros(state& state) { return state.upload(std::vector<float>(elements)); }

testing::AssertionResult skips_work(const record& result) {
  if (result.outcome == outcome::wrong && result.message.starts_with("the timed runs skip work")) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << name_of(result.outcome) << ": " << result.message;
}

TEST(work_proof, a_result_left_in_an_upload_is_wrong) {
  for (const bool own_check : {false, true}) {
    EXPECT_TRUE(skips_work(proven([&](state& state) {
      const auto y = zeros(state);
      int calls = 0;
      state.measure([&] {
        if (calls++ == 0) {
          fill_with(y, 7);
        }
      });
      own_check ? state.verify([] {}) : state.verify(y, seven);
    })));
  }
}

TEST(work_proof, an_upload_that_every_run_writes_is_fine) {
  const record result = proven([](state& state) {
    const auto y = zeros(state);
    state.measure([&] { fill_with(y, 7); });
    state.verify(y, seven);
  });
  EXPECT_EQ(result.outcome, outcome::ok) << result.message;
  EXPECT_EQ(result.written, (std::map<std::string, double>{{"buffer 1", 1}}));
}

TEST(work_proof, a_table_that_the_first_run_fills_is_fine) {
  const record result = proven([](state& state) {
    const auto table = zeros(state);
    const auto y = state.output<float>(elements);
    int calls = 0;
    state.measure([&] {
      if (calls++ == 0) {
        fill_with(table, 7);
      }
      std::copy_n(table.data<float>(), elements, y.data<float>());
    });
    state.verify(y, seven);
  });
  EXPECT_EQ(result.outcome, outcome::ok) << result.message;
}

TEST(work_proof, buffers_that_take_turns_are_fine) {
  for (const bool poisoned : {false, true}) {
    const record result = proven([&](state& state) {
      std::vector<buffer<float>> ys(5);
      std::ranges::generate(
          ys, [&] { return poisoned ? state.output<float>(elements) : zeros(state); });
      std::size_t calls = 0;
      state.measure([&] { fill_with(ys[++calls % ys.size()], 7); });
      state.verify(ys[calls % ys.size()], seven);
    });
    EXPECT_EQ(result.outcome, outcome::ok) << result.message;
  }
}

TEST(work_proof, a_mark_of_done_in_another_output_is_wrong) {
  EXPECT_TRUE(skips_work(proven([](state& state) {
    const auto y = state.output<float>(elements);
    const auto done = state.output<float>(1);
    state.measure([&] {
      if (done.get(0) != 1) {
        fill_with(y, 7);
        done.set(0, 1);
      }
    });
    state.verify(y, seven);
  })));
}

TEST(work_proof, working_only_on_poison_is_wrong) {
  EXPECT_TRUE(skips_work(proven([](state& state) {
    const auto y = state.output<float>(1);
    state.measure([&] {
      if (y.get(0) != 7) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        y.set(0, 7);
      }
    });
    state.verify(y, seven);
  })));
}

TEST(work_proof, working_on_every_other_call_is_wrong) {
  EXPECT_TRUE(skips_work(proven([](state& state) {
    const auto y = state.output<float>(elements);
    int calls = 0;
    state.measure([&] {
      if (calls++ % 2 == 0) {
        fill_with(y, 7);
      }
    });
    state.verify(y, seven);
  })));
}

TEST(work_proof, sorting_an_upload_keeps_its_result_and_gets_a_warning) {
  const record result = proven([](state& state) {
    const auto input = state.random<float>(elements);
    const auto keys = state.upload(input);
    state.measure([&] { std::sort(keys.data<float>(), keys.data<float>() + elements); });
    state.verify_sorted(keys, input);
  });
  EXPECT_EQ(result.outcome, outcome::ok) << result.message;
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_NE(result.warnings[0].find("in_place"), std::string::npos);
}

TEST(work_proof, blank_inputs_tell_a_remembered_answer_from_a_computed_one) {
  for (const bool remembers : {false, true}) {
    const auto body = [&](state& state) {
      const auto x = state.upload(std::vector<float>(elements, 7));
      const auto y = state.output<float>(elements);
      state.measure([&] { fill_with(y, remembers ? 7 : x.get(0)); });
      state.verify(y, seven);
    };
    const record result = proven(body, proof_request::blank_inputs);
    EXPECT_TRUE(result.blanked);
    EXPECT_EQ(result.outcome, remembers ? outcome::skipped : outcome::wrong);
  }
}

}  // namespace
}  // namespace clperf
