#include "support/numbers.hpp"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "clperf/errors.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

constexpr std::size_t most_repeats = 10'000'000;

std::optional<std::uint64_t> whole_number(const std::string& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

// factor x base^exponent, or nothing if a part is missing or the product overflows.
std::optional<std::uint64_t> scaled(std::optional<std::uint64_t> factor, std::uint64_t base,
                                    std::optional<std::uint64_t> exponent) {
  if (!factor || !exponent || *exponent >= 64) {
    return std::nullopt;
  }
  for (std::uint64_t i = 0; i < *exponent; ++i) {
    if (__builtin_mul_overflow(*factor, base, &*factor)) {
      return std::nullopt;
    }
  }
  return factor;
}

std::optional<std::uint64_t> count_in(const std::string& text) {
  if (text.starts_with("2^")) {
    return scaled(1, 2, whole_number(text.substr(2)));
  }
  if (const std::size_t e = text.find('e'); e != std::string::npos) {
    return scaled(whole_number(text.substr(0, e)), 10, whole_number(text.substr(e + 1)));
  }
  const std::size_t unit = text.empty() ? std::string::npos : std::string("kmg").find(text.back());
  if (unit != std::string::npos) {
    return scaled(whole_number(text.substr(0, text.size() - 1)), 1024, unit + 1);
  }
  return whole_number(text);
}

}  // namespace

std::size_t parse_count(const std::string& text, const std::string& what) {
  const auto count = count_in(lower_case(trimmed(text)));
  if (!count || *count == 0) {
    throw usage_error(fmt::format(
        "{} is \"{}\"; give a whole number from 1 to 2^64 - 1, such as 4096, 4k, 1e6 or 2^20", what,
        text));
  }
  return *count;
}

std::size_t parse_repeats(const std::string& text, const std::string& what) {
  const std::size_t count = parse_count(text, what);
  if (count > most_repeats) {
    throw usage_error(fmt::format("{} is {}; the limit is {}", what, count, most_repeats));
  }
  return count;
}

std::uint64_t parse_whole(const std::string& text, const std::string& what) {
  const auto value = whole_number(trimmed(text));
  if (!value) {
    throw usage_error(fmt::format("{} is \"{}\"; give a whole number", what, text));
  }
  return *value;
}

}  // namespace clperf
