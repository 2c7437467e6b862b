#include "clperf/verify_sort.hpp"

#include <fmt/core.h>

#include <atomic>
#include <limits>
#include <utility>

#include "clperf/input.hpp"
#include "clperf/verify.hpp"

namespace clperf {
namespace {

// Works on `ordered_bits`, so that one instance serves all key types of a width.
template <typename Bits>
class sort_check {
 public:
  sort_check(const any_buffer& keys, const key_source& input) : keys_(keys), input_(input) {
    using family = element_type::family;
    flip_if_positive_ = keys.type().kind == family::unsigned_integer ? 0 : sign;
    flip_if_negative_ = keys.type().kind == family::floating_point ? largest : flip_if_positive_;
  }

  void run() const {
    detail::for_each_neighbour(keys_, [&](std::size_t i, Bits previous, Bits key) {
      if (ordered(key) < ordered(previous)) {
        detail::fail_at(i, show(ordered(key)), "at least " + show(ordered(previous)));
      }
    });
    if (differs_up_to(largest)) {
      fail_at_first_foreign_key();
    }
  }

 private:
  static constexpr Bits largest = std::numeric_limits<Bits>::max();
  static constexpr Bits sign = largest - largest / 2;

  [[nodiscard]] Bits ordered(Bits raw) const {
    return raw ^ (raw >= sign ? flip_if_negative_ : flip_if_positive_);
  }

  [[nodiscard]] std::string show(Bits key) const {
    const Bits raw = key ^ (key >= sign ? flip_if_positive_ : flip_if_negative_);
    using real = std::conditional_t<sizeof(Bits) == sizeof(float), float, double>;
    return with_type<Bits, std::make_signed_t<Bits>, real>(
        keys_.type(), [&]<typename T>(T) { return detail::show(std::bit_cast<T>(raw)); });
  }

  // Whether output and input hold different keys up to `limit`, by an order-free fingerprint.
  [[nodiscard]] bool differs_up_to(Bits limit) const {
    const auto term = [limit](std::uint64_t key) { return key <= limit ? scramble(key) | 1U : 0; };
    std::atomic<std::uint64_t> difference = 0;
    keys_.read_ranges([&](const void* elements, std::size_t begin, std::size_t end) {
      std::uint64_t sum = 0;
      for (std::size_t i = begin; i < end; ++i) {
        sum += term(ordered(static_cast<const Bits*>(elements)[i - begin])) - term(input_(i));
      }
      difference += sum;
    });
    return difference != 0;
  }

  // Bisects for the lowest key whose count is off, and so needs no sorted copy of the input.
  [[noreturn]] void fail_at_first_foreign_key() const {
    Bits low = 0;
    for (Bits high = largest; low < high;) {
      const Bits middle = low + (high - low) / 2;
      if (differs_up_to(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    std::size_t up_to_low = 0;
    Bits next = largest;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const auto key = static_cast<Bits>(input_(i));
      up_to_low += key <= low ? 1 : 0;
      next = key > low && key < next ? key : next;
    }
    detail::for_each_element(keys_, [&](std::size_t i, Bits key) {
      if ((ordered(key) <= low) != (i < up_to_low)) {
        detail::fail_at(i, show(ordered(key)), show(i < up_to_low ? low : next));
      }
    });
    throw wrong_result("the output is ordered but is not a permutation of the input");
  }

  buffer<Bits> keys_;
  const key_source& input_;
  Bits flip_if_positive_;
  Bits flip_if_negative_;
};

}  // namespace

void check_sorted(const any_buffer& keys, const key_source& input) {
  const element_type bits{element_type::family::unsigned_integer, keys.type().bytes};
  with_type<std::uint32_t, std::uint64_t>(
      bits, [&]<typename Bits>(Bits) { sort_check<Bits>(keys, input).run(); });
}

void check_stable_order(const buffer<std::uint32_t>& origins, const key_source& input) {
  const auto rank = [&](std::size_t i, std::uint32_t origin) {
    if (origin >= origins.size()) {
      detail::fail_at(i, fmt::format("value {}", origin), fmt::format("under {}", origins.size()));
    }
    return std::pair(input(origin), origin);
  };
  rank(0, origins.get(0));
  // n strictly rising (key, origin) pairs with origins under n can only be the stable order.
  detail::for_each_neighbour(origins, [&](std::size_t i, auto previous, auto origin) {
    if (const auto before = rank(i - 1, previous); rank(i, origin) <= before) {
      detail::fail_at(i, fmt::format("value {}", origin),
                      fmt::format("a value that follows {} in a stable sort", previous));
    }
  });
}

}  // namespace clperf
