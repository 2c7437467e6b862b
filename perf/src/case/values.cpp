// The parts of element_type.hpp, input.hpp and verify.hpp that are not templates.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "clperf/element_type.hpp"
#include "clperf/input.hpp"
#include "clperf/verify.hpp"
#include "host/wide_vectors.hpp"

namespace clperf {

std::string element_type::name() const {
  if (kind == family::floating_point) {
    return bytes == sizeof(double) ? "double" : bytes == sizeof(float) ? "float" : "half";
  }
  const char* base = bytes == 1 ? "char" : bytes == 2 ? "short" : bytes == 4 ? "int" : "long";
  return fmt::format("{}{}", kind == family::unsigned_integer ? "u" : "", base);
}

// manifests/varied_values.py gives the reasons for these ranges.
double value_choice::replace(double unit, std::uint64_t bits, int digits) const {
  const std::uint64_t more = scramble(bits);
  const int step = static_cast<int>(more / 2 % 20);
  double value = unit;
  if (values == kind::signs) {
    value = std::ldexp(more % 2 == 0 ? unit : -unit, step < 10 ? 0 : step % 5);
  } else if (values == kind::zeros && more % 2 == 0) {
    value = step < 14 ? 0 : 0.5;
  } else if (values == kind::large) {
    value = std::ldexp(1 + unit, step);
  } else if (values == kind::tiny) {
    value = std::ldexp(1 + unit, -digits - 3 - step);
  }
  const bool up = (scramble(more + std::abs(nudge)) % 2 == 0) == (nudge > 0);
  return nudge == 0 ? value : value * (1 + std::ldexp(up ? 32 : -32, -digits));
}

template <typename T>
void draw_usual(std::uint64_t start, T* elements, std::size_t begin, std::size_t end) {
  with_wide_vectors([=] {
    const random_function<T> at{start, {}};
#pragma omp simd
    for (std::size_t i = begin; i < end; ++i) {
      elements[i - begin] = at(i);
    }
  });
}

template void draw_usual(std::uint64_t, float*, std::size_t, std::size_t);
template void draw_usual(std::uint64_t, double*, std::size_t, std::size_t);
template void draw_usual(std::uint64_t, std::uint32_t*, std::size_t, std::size_t);

int exact_term_bits(int digits, std::size_t count) {
  // By Hoeffding's inequality, a sum of n terms in [-1, 1] with random signs passes 8 sqrt(n) with
  // probability under 3e-14.
  constexpr int headroom_bits = 3;
  const int root_bits = (static_cast<int>(std::bit_width(count)) + 1) / 2;
  return std::max(0, digits - headroom_bits - root_bits);
}

std::string detail::show(long double value, element_type type) {
  return type == type_of<float> ? fmt::format("{}", static_cast<float>(value))
                                : fmt::format("{}", static_cast<double>(value));
}

void detail::fail_at(std::size_t index, const std::string& got, const std::string& expected) {
  throw wrong_result(fmt::format("index {}: got {}, expected {}", index, got, expected));
}

}  // namespace clperf
