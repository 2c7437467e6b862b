#pragma once

#include <array>
#include <cstdint>

namespace clperf {

using philox_words = std::array<std::uint32_t, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), which kernels/philox.cl is checked against.
constexpr philox_words philox(philox_words counter, std::uint64_t key) {
  auto low = static_cast<std::uint32_t>(key);
  auto high = static_cast<std::uint32_t>(key >> 32U);
  for (int round = 0; round < 10; ++round, low += 0x9E3779B9U, high += 0xBB67AE85U) {
    const std::uint64_t first = counter[0] * std::uint64_t{0xD2511F53U};
    const std::uint64_t second = counter[2] * std::uint64_t{0xCD9E8D57U};
    counter = {static_cast<std::uint32_t>(second >> 32U) ^ counter[1] ^ low,
               static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32U) ^ counter[3] ^ high,
               static_cast<std::uint32_t>(first)};
  }
  return counter;
}

/// Element i of the stream that `tuned::uniform_random` writes.
constexpr float philox_uniform(std::uint64_t i, std::uint64_t key) {
  const philox_words counter = {static_cast<std::uint32_t>(i >> 2U),
                                static_cast<std::uint32_t>(i >> 34U), 0, 0};
  return static_cast<float>(philox(counter, key)[i % 4] >> 8U) * 0x1p-24F;
}

}  // namespace clperf
