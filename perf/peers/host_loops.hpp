// The inner loops of the host peers, written to vectorise. The peers differ in how they split them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include "algorithms.hpp"

namespace clperf::peers {

template <typename T>
void saxpy_range(T alpha, const T* x, T* y, std::size_t count) {
  std::transform(x, x + count, y, y, [alpha](T a, T b) { return alpha * a + b; });
}

template <typename T>
void transform_range(unary_function function, const T* x, T* y, std::size_t count) {
  if (function == unary_function::square) {
    std::transform(x, x + count, y, [](T value) { return value * value + 1; });
    return;
  }
  std::transform(x, x + count, y, [](T value) {
    T sum = 1;
#pragma GCC unroll 128
    for (int term = 1; term < series_terms; ++term) {
      sum = sum * value + 1;
    }
    return sum;
  });
}

/// Calls `function(identity, combine)` with the operation as a function object.
template <typename T, typename Function>
auto with_operation(reduction op, const Function& function) {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  if (op == reduction::sum) {
    return function(T{0}, [](T a, T b) { return a + b; });
  }
  if (op == reduction::min) {
    return function(infinity, [](T a, T b) { return b < a ? b : a; });
  }
  return function(-infinity, [](T a, T b) { return b > a ? b : a; });
}

/// Keeps several vectors of partial results, which a compiler may not do for floats by itself.
template <typename T, typename Combine>
T reduce_range(const T* x, std::size_t count, T identity, const Combine& combine) {
  constexpr std::size_t lanes = 256 / sizeof(T);
  std::array<T, lanes> partial;
  partial.fill(identity);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      partial[lane] = combine(partial[lane], x[i + lane]);
    }
  }
  T result = identity;
  for (; i < count; ++i) {
    result = combine(result, x[i]);
  }
  for (const T value : partial) {
    result = combine(result, value);
  }
  return result;
}

template <typename T>
T sum_range(const T* x, std::size_t count) {
  return reduce_range(x, count, T{0}, [](T a, T b) { return a + b; });
}

/// Returns `running` plus the range's sum.
template <typename T>
T scan_range(scan_kind kind, const T* x, T* y, std::size_t count, T running) {
  // NOLINTNEXTLINE(bugprone-branch-clone): the check does not look inside OpenMP loops
  if (kind == scan_kind::inclusive) {
#pragma omp simd reduction(inscan, + : running)
    for (std::size_t i = 0; i < count; ++i) {
      running += x[i];
#pragma omp scan inclusive(running)
      y[i] = running;
    }
  } else {
#pragma omp simd reduction(inscan, + : running)
    for (std::size_t i = 0; i < count; ++i) {
      y[i] = running;
#pragma omp scan exclusive(running)
      running += x[i];
    }
  }
  return running;
}

}  // namespace clperf::peers
