#include "support/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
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

// tests/fixtures/sizes.txt holds this and Python's reader to one grammar.
std::optional<std::uint64_t> count_in(std::string text) {
  for (const std::string sign : {"^", "**"}) {
    if (const std::size_t at = text.find(sign); at != std::string::npos) {
      const auto base = whole_number(text.substr(0, at));
      return base ? scaled(1, *base, whole_number(text.substr(at + sign.size()))) : std::nullopt;
    }
  }
  const std::size_t unit = std::min(text.find_first_of("kmg"), text.size());
  const std::string suffix = text.substr(unit);
  if (suffix.size() > 1 && suffix.substr(1) != "i" && suffix.substr(1) != "ib") {
    return std::nullopt;
  }
  text.erase(unit);
  const std::size_t e = std::min(text.find('e'), text.size());
  const auto tens =
      e < text.size() ? whole_number(text.substr(e + (text[e + 1] == '+' ? 2 : 1))) : 0;
  std::string digits = text.substr(0, e);
  std::size_t decimals = 0;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    decimals = digits.erase(point, 1).size() - point;
    const bool like_thousands = decimals == 3 && e == text.size() && suffix.empty();
    if (point == 0 || decimals == 0 || like_thousands) {
      return std::nullopt;
    }
  }
  const std::size_t cancelled = std::min<std::size_t>(decimals, tens.value_or(0));
  const auto value =
      scaled(scaled(whole_number(digits), 10, tens ? std::optional(*tens - cancelled) : tens), 1024,
             suffix.empty() ? 0 : std::string("kmg").find(suffix[0]) + 1);
  const auto divisor = scaled(1, 10, decimals - cancelled);
  return value && divisor && *value % *divisor == 0 ? std::optional(*value / *divisor)
                                                    : std::nullopt;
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
