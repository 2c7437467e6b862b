// Element types as run-time values, so that slow-to-compile code can sit behind plain functions.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "clperf/errors.hpp"

namespace clperf {

struct element_type {
  enum class family { unsigned_integer, signed_integer, floating_point };

  family kind;
  std::size_t bytes;

  /// The name in OpenCL C, which is also the name in a case.
  [[nodiscard]] std::string name() const;
  bool operator==(const element_type&) const = default;
};

template <typename T>
inline constexpr element_type type_of{
    std::is_floating_point_v<T> ? element_type::family::floating_point
    : std::is_signed_v<T>       ? element_type::family::signed_integer
                                : element_type::family::unsigned_integer,
    sizeof(T)};

/// Returns `function(T{})` for the listed T that `type` names.
template <typename T, typename... Others, typename Function>
auto with_type(element_type type, const Function& function) {
  if (type == type_of<T>) {
    return function(T{});
  }
  if constexpr (sizeof...(Others) > 0) {
    return with_type<Others...>(type, function);
  } else {
    throw unsupported("this variant has no version for " + type.name());
  }
}

/// Unsigned bits that order as the values do. Floats get IEEE 754's total order:
/// -NaN < -inf < ... < -0 < +0 < ... < +inf < +NaN.
template <typename T>
constexpr auto ordered_bits(T value) {
  using bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  const auto raw = std::bit_cast<bits>(value);
  if constexpr (std::is_floating_point_v<T>) {
    return raw ^ ((bits{0} - (raw >> (8 * sizeof(T) - 1))) | sign);
  } else {
    return std::is_signed_v<T> ? raw ^ sign : raw;
  }
}

}  // namespace clperf
