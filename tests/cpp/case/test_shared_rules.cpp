// Rules that the driver has too. tests/python/model holds it to the same tables.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "clperf/errors.hpp"
#include "clperf/perf_timer.hpp"
#include "support/numbers.hpp"

namespace clperf {
namespace {

std::vector<std::istringstream> table_rows(const std::string& name) {
  std::ifstream file(CLPERF_FIXTURES "/" + name);
  std::vector<std::istringstream> rows;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#')) {
      rows.emplace_back(line);
    }
  }
  EXPECT_FALSE(rows.empty()) << name;
  return rows;
}

TEST(shared_rules, sizes) {
  for (auto& row : table_rows("sizes.txt")) {
    std::string text;
    std::string value;
    row >> text >> value;
    if (value == "-") {
      EXPECT_THROW(parse_count(text, "N"), usage_error) << text;
    } else {
      EXPECT_EQ(std::to_string(parse_count(text, "N")), value) << text;
    }
  }
}

struct fixed_span : device_clock {
  void wait() override {}
  std::optional<nanoseconds> elapsed() override { return span; }
  nanoseconds span = 0;
};

TEST(shared_rules, clocks) {
  for (auto& row : table_rows("clocks.txt")) {
    fixed_span device;
    nanoseconds host = 0;
    std::string clock;
    std::string harness;
    row >> host >> device.span >> clock >> harness;
    nanoseconds now = 0;
    perf_timer timer(&device, [&] { return now; });
    timer.run_trial({.timed = [&] { now += host; }});
    EXPECT_EQ(timer.clock_warning().empty(), harness == "quiet") << row.str();
  }
}

}  // namespace
}  // namespace clperf
