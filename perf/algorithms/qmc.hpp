// Quasi-Monte Carlo points, and the fast transforms that go with them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "clperf/state.hpp"

namespace clperf::qmc {

enum class problem { lattice, dnb2, halton, fwht, fft };
enum class order { linear, natural, gray };

inline constexpr std::size_t most_dimensions = 1024;
/// The bits in a coordinate of a lattice or a net, and in a point's index.
inline constexpr std::size_t bits = 32;

/// n rows of d points' coordinates, or of d numbers to transform.
struct task {
  problem what = problem::lattice;
  order in = order::natural;
  std::size_t n = 1;
  std::size_t d = 1;
  element_type type{};
  /// For points, rows of d: the shifts, and then the generating vector, the primes, or the net's
  /// 32 direction numbers and the 32 steps from a point whose index ends in so many ones.
  std::vector<std::uint32_t> table{};

  [[nodiscard]] bool is_transform() const { return what == problem::fwht || what == problem::fft; }
  [[nodiscard]] std::size_t scalars() const { return n * d * (what == problem::fft ? 2 : 1); }
};

/// The case that `state`'s parameters describe. Throws `usage_error` for a bad vector file.
task describe(state& state, element_type type);

/// exp(-2 pi i k / d) for k < d / 2, as real and imaginary parts in turn. Never empty.
std::vector<long double> twiddles(std::size_t d);

/// The host's answers, from the definitions. A lattice's or net's coordinate is cut to the type.
long double coordinate(const task& points, std::size_t i, std::size_t j);
/// Transforms `row` in place. The Fourier transform's has real and imaginary parts in turn.
void transform_precisely(problem what, const std::vector<long double>& turns,
                         std::vector<long double>& row);

/// `table` holds the task's table or the twiddles. Only a transform has an `x`.
struct operands {
  any_buffer table;
  any_buffer x;
  any_buffer y;
};

using work_on = std::function<void(const operands&)>;
using function = work_on(state& state, const task& wanted);

/// By the case's `scheme`.
function on_device;

}  // namespace clperf::qmc
