// Inputs are functions of the index: they take no host memory, and verifying recomputes them.
// Anything with `value_type`, `size()` and `operator[]` serves as one, std::vector included.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace clperf {

/// SplitMix64's finaliser (Steele, Lea and Flood, 2014): a bijection that scrambles all 64 bits.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

template <typename Function>
class generated_input {
 public:
  using value_type = std::invoke_result_t<const Function&, std::size_t>;

  generated_input(std::size_t size, Function at) : size_(size), at_(std::move(at)) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  value_type operator[](std::size_t index) const { return at_(index); }
  [[nodiscard]] const Function& function() const { return at_; }

 private:
  std::size_t size_;
  Function at_;
};

/// The input whose element i is `at(i)`. Several threads call `at` at once.
template <typename Function>
generated_input<Function> generate(std::size_t size, Function at) {
  return {size, std::move(at)};
}

/// What `state::random` draws from. The gate asks for the unusual kinds in untimed runs.
struct value_choice {
  enum class kind { usual, signs, zeros, large, tiny };
  kind values = kind::usual;
  /// Unless 0, it moves each floating-point value by a few roundings; its negative, the other way.
  int nudge = 0;

  [[nodiscard]] bool is_usual() const { return values == kind::usual && nudge == 0; }
  /// In the place of `unit`, which was made of `bits` and has so many binary `digits`.
  [[nodiscard, gnu::pure, gnu::cold]] double replace(double unit, std::uint64_t bits,
                                                     int digits) const;
};

template <typename T>
struct random_function {
  std::uint64_t start;
  value_choice choice;

  T operator()(std::size_t index) const {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    const std::uint64_t bits = scramble(start + (index + 1) * golden_ratio);
    if constexpr (std::is_floating_point_v<T>) {
      constexpr int digits = std::numeric_limits<T>::digits;
      const T unit = static_cast<T>(static_cast<std::int64_t>(bits >> (64 - digits))) /
                     static_cast<T>(std::uint64_t{1} << digits);
      return choice.is_usual() ? unit : static_cast<T>(choice.replace(unit, bits, digits));
    } else {
      const bool is_zeroed = choice.values == value_choice::kind::zeros && scramble(bits) % 2 == 0;
      return static_cast<T>(is_zeroed ? 0 : bits);
    }
  }
};

/// Puts the usual values of a `random_function` from `begin` up to `end` into `elements`, several
/// at a time.
template <typename T>
void draw_usual(std::uint64_t start, T* elements, std::size_t begin, std::size_t end);

template <typename Input, typename T>
inline constexpr bool is_drawn_in_bulk =
    std::is_same_v<Input, generated_input<random_function<T>>> &&
    (std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, std::uint32_t>);

/// Uniform over [0, 1) for floating point, and over the whole range for integers.
template <typename T>
auto random_input(std::size_t size, std::uint64_t seed, value_choice choice = {}) {
  return generate(size, random_function<T>{scramble(seed), choice});
}

/// The bits a term may have if every partial sum of `count` terms of random sign is to be exact
/// in a significand of `digits` bits.
int exact_term_bits(int digits, std::size_t count);

/// Non-zero terms in [-1, 1], on a grid coarse enough that summing them in T rounds nowhere, in
/// any order. A sum can then be checked exactly, so one lost element shows at any size.
/// With `factors` above 1, that holds for the products of so many such inputs.
/// Integers wrap exactly anyway, and keep their whole range.
template <typename T>
auto summable_input(std::size_t size, std::uint64_t seed, int factors = 1) {
  if constexpr (std::is_floating_point_v<T>) {
    const std::uint64_t steps =
        std::uint64_t{1} << (exact_term_bits(std::numeric_limits<T>::digits, size) / factors);
    const T step = 1 / static_cast<T>(steps);
    return generate(size, [=, bits = random_input<std::uint64_t>(size, seed)](std::size_t index) {
      const std::uint64_t drawn = bits[index];
      const auto sign = 1 - 2 * static_cast<std::int64_t>(drawn >> 63U);
      return static_cast<T>(sign * static_cast<std::int64_t>((drawn & (steps - 1)) + 1)) * step;
    });
  } else {
    return random_input<T>(size, seed);
  }
}

}  // namespace clperf
