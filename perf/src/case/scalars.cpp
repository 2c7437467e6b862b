#include "case/scalars.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "clperf/verify.hpp"

namespace clperf {
namespace {

constexpr element_type half_type{element_type::family::floating_point, 2};

template <typename T>
T loaded(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10U & 31U;
  const int fraction = bits & 1023U;
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15U != 0 ? -size : size;
}

}  // namespace

any_number read_scalar(const std::byte* bytes, element_type type) {
  if (type == half_type) {
    return from_half(loaded<std::uint16_t>(bytes));
  }
  return with_type<float, double, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>(
      type, [&]<typename T>(T) { return static_cast<any_number>(loaded<T>(bytes)); });
}

std::string show_scalar(any_number value, element_type type) {
  return type.kind == element_type::family::floating_point ? detail::show(value, type)
                                                           : fmt::format("{:.0f}", value);
}

double default_rtol(element_type type) {
  return type == type_of<float>    ? 32 * 0x1p-24
         : type == type_of<double> ? 32 * 0x1p-53
         : type == half_type       ? 4 * 0x1p-11
                                   : 0;
}

// A device may flush subnormal floats and doubles to zero, but has to store subnormal halves.
double underflow_error(element_type type) {
  return type == type_of<float>    ? std::numeric_limits<float>::min()
         : type == type_of<double> ? std::numeric_limits<double>::min()
         : type == half_type       ? 0x1p-24
                                   : 0;
}

}  // namespace clperf
