// Checks a whole output against the host, and throws `wrong_result` at the first bad index.
// Workloads call this through `state`, which notes that the case was verified.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <type_traits>

#include "clperf/buffer.hpp"

namespace clperf {

/// The type in which the host computes an answer for T.
template <typename T>
using precise = std::conditional_t<std::is_same_v<T, float>, double,
                                   std::conditional_t<std::is_same_v<T, double>, long double, T>>;

/// Allows an error of `roundings` x unit roundoff x max(|expected|, `magnitude`). Integers must
/// match exactly whatever it says.
struct tolerance {
  /// How many rounded operations lie between the inputs and one output.
  double roundings = 4;
  /// The size of the intermediate values, where they cancel to a smaller result.
  double magnitude = 0;
};

inline constexpr tolerance exactly{.roundings = 0};

/// A tolerance suits the inputs that it was written for. On others, terms may cancel, so errors
/// count against the largest of some expected values.
template <typename Expected>
tolerance eased(tolerance allowed, std::size_t count, const Expected& expected) {
  constexpr std::size_t samples = 64;
  for (std::size_t i = 0; i < count; i += count / samples + 1) {
    const double size = std::abs(static_cast<double>(expected(i)));
    allowed.magnitude = std::isfinite(size) && size > allowed.magnitude ? size : allowed.magnitude;
  }
  allowed.roundings *= 8;
  return allowed;
}

/// NaN matches nothing, and an infinity only itself.
template <typename T>
bool matches(T actual, precise<T> expected, tolerance allowed) {
  if constexpr (std::is_floating_point_v<T>) {
    const precise<T> size = std::abs(expected);
    const precise<T> scale = size > allowed.magnitude ? size : allowed.magnitude;
    constexpr precise<T> unit_roundoff = std::numeric_limits<T>::epsilon() / 2;
    // Equality comes last: it holds for about half of the elements, so its branch is mispredicted.
    if (size <= std::numeric_limits<T>::max() &&
        std::abs(actual - expected) <= allowed.roundings * unit_roundoff * scale) {
      return true;
    }
  }
  return actual == expected;
}

namespace detail {

/// Enough digits to tell neighbours apart.
std::string show(long double value, element_type type);

[[noreturn]] void fail_at(std::size_t index, const std::string& got, const std::string& expected);

template <typename T>
std::string show(T value) {
  if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else {
    return show(value, type_of<T>);
  }
}

/// Calls `visit(index, element)` for the whole buffer.
template <typename T, typename Visit>
void for_each_element(const buffer<T>& output, const Visit& visit) {
  output.read_ranges([&](const void* elements, std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      visit(i, static_cast<const T*>(elements)[i - begin]);
    }
  });
}

/// Calls `visit(index, previous, element)` for every index but the first.
template <typename T, typename Visit>
void for_each_neighbour(const buffer<T>& output, const Visit& visit) {
  output.read_ranges([&](const void* elements, std::size_t begin, std::size_t end) {
    const T* range = static_cast<const T*>(elements);
    if (begin > 0) {
      visit(begin, output.get(begin - 1), range[0]);
    }
    for (std::size_t i = begin + 1; i < end; ++i) {
      visit(i, range[i - begin - 1], range[i - begin]);
    }
  });
}

template <typename T>
[[noreturn, gnu::cold]] void mismatch(std::size_t index, T actual, precise<T> expected) {
  fail_at(index, show(actual), show(static_cast<T>(expected)));
}

template <typename T>
void require_match(std::size_t index, T actual, precise<T> expected, tolerance allowed) {
  if (!matches(actual, expected, allowed)) {
    mismatch(index, actual, expected);
  }
}

}  // namespace detail

/// `expected(i)` gives element i as `precise<T>`; several threads call it at once.
template <typename T, typename Expected>
void check_elements(const buffer<T>& output, const Expected& expected, tolerance allowed) {
  detail::for_each_element(output, [&](std::size_t i, T actual) {
    detail::require_match(i, actual, expected(i), allowed);
  });
}

/// For exact outputs that start at `first` and go on by `next(i, element i - 1)`.
template <typename T, typename Next>
void check_recurrence(const buffer<T>& output, precise<T> first, const Next& next) {
  detail::require_match(0, output.get(0), first, exactly);
  detail::for_each_neighbour(output, [&](std::size_t i, T previous, T actual) {
    detail::require_match(i, actual, next(i, previous), exactly);
  });
}

}  // namespace clperf
