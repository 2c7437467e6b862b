// Linear-time checks of a sort. Each throws `wrong_result` at the first bad index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "clperf/buffer.hpp"

namespace clperf {

/// Gives `ordered_bits` of input key i. Several threads call it at once.
using key_source = std::function<std::uint64_t(std::size_t)>;

/// Checks that `keys`, of 32 or 64 bits, are the input in ascending order.
void check_sorted(const any_buffer& keys, const key_source& input);

/// Checks that `origins`, the indices 0, 1, ... sorted along with the input, are in stable order.
void check_stable_order(const buffer<std::uint32_t>& origins, const key_source& input);

}  // namespace clperf
