// The `host` variant of perf_qmc: one thread, with inner loops that the compiler vectorises.
#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "peers.hpp"

namespace clperf::peers {
namespace {

using qmc::order;
using qmc::problem;
using qmc::task;
using std::size_t;
using std::uint32_t;

// By way of a signed integer, which every processor converts a vector at a time.
template <typename T>
T unit(uint32_t bits) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return static_cast<T>(static_cast<std::int32_t>(bits >> 8U)) * 0x1p-24F;
  } else {
    return static_cast<T>(static_cast<std::int32_t>(bits ^ 0x80000000U)) * 0x1p-32 + 0.5;
  }
}

template <typename T>
void lattice(const task& wanted, const uint32_t* __restrict shift, T* __restrict y) {
  const size_t d = wanted.d;
  const uint32_t* z = shift + d;
  if (wanted.in == order::linear && !std::has_single_bit(wanted.n)) {
    for (size_t i = 0; i < wanted.n; ++i) {
      for (size_t j = 0; j < d; ++j) {
        y[i * d + j] = unit<T>((i * z[j] % wanted.n << qmc::bits) / wanted.n + shift[j]);
      }
    }
    return;
  }
  const auto linear_step = static_cast<uint32_t>((size_t{1} << qmc::bits) / wanted.n);
  uint32_t multiplier = 0;
  for (size_t i = 0; i < wanted.n; ++i, y += d) {
    for (size_t j = 0; j < d; ++j) {
      y[j] = unit<T>(multiplier * z[j] + shift[j]);
    }
    const uint32_t carry = 0x80000000U >> std::countr_one(i);
    multiplier = wanted.in == order::linear ? multiplier + linear_step
                 : wanted.in == order::gray ? multiplier ^ carry
                                            : multiplier ^ ~(carry - 1);
  }
}

template <typename T>
void digital_net(const task& wanted, const uint32_t* __restrict table, T* __restrict y) {
  const size_t d = wanted.d;
  std::array<uint32_t, qmc::most_dimensions> point{};
  std::copy_n(table, d, point.begin());
  for (size_t i = 0; i < wanted.n; ++i, y += d) {
    const uint32_t* step = table + (1 + qmc::bits + std::countr_one(i)) * d;
    for (size_t j = 0; j < d; ++j) {
      y[j] = unit<T>(point[j]);
      point[j] ^= step[j];
    }
  }
}

template <typename T>
T radical_inverse(uint32_t i, uint32_t base) {
  std::int64_t reversed = 0;
  std::int64_t scale = 1;
  for (; i > 0; i /= base) {
    reversed = reversed * base + i % base;
    scale *= base;
  }
  return static_cast<T>(reversed) / static_cast<T>(scale);
}

// Only a column's lowest digit changes until it carries, so carries are put in a calendar.
template <typename T>
void halton(const task& wanted, const uint32_t* __restrict table, T* __restrict y) {
  const size_t d = wanted.d;
  const uint32_t* base = table + d;
  std::array<T, qmc::most_dimensions> digit{};
  std::array<T, qmc::most_dimensions> high{};
  std::array<T, qmc::most_dimensions> weight{};
  // For each row, modulo a number above every base, a list of the columns that carry there.
  const size_t days = std::bit_ceil(base[d - 1] + 1);
  std::vector<int> first(days, -1);
  std::array<int, qmc::most_dimensions> next{};
  const auto book = [&](size_t row, int j) { next[j] = std::exchange(first[row & (days - 1)], j); };
  for (size_t j = 0; j < d; ++j) {
    weight[j] = 1 / static_cast<T>(base[j]);
    book(base[j], static_cast<int>(j));
  }
  for (size_t i = 0; i < wanted.n; ++i, y += d) {
    for (int j = std::exchange(first[i & (days - 1)], -1); j >= 0;) {
      const int after = next[j];
      digit[j] = 0;
      high[j] = radical_inverse<T>(static_cast<uint32_t>(i) / base[j], base[j]);
      book(i + base[j], j);
      j = after;
    }
    for (size_t j = 0; j < d; ++j) {
      y[j] = (digit[j] + high[j]) * weight[j];
      digit[j] += 1;
    }
  }
}

// Rows go through the butterflies a cache line's worth at a time, each in a lane of its own.
template <typename T, size_t Planes>
void transform(const task& wanted, const T* twiddles, const T* x, T* y) {
  constexpr size_t lanes = 64 / sizeof(T);
  const size_t d = wanted.d;
  std::vector<std::array<std::array<T, lanes>, Planes>> held(d);
  for (size_t first = 0; first < wanted.n; first += lanes) {
    const size_t rows = std::min(lanes, wanted.n - first);
    for (size_t c = 0, mirror = 0; c < d; mirror ^= d - (d >> (std::countr_one(c++) + 1))) {
      for (size_t at = 0; at < rows * Planes; ++at) {
        held[Planes == 2 ? mirror : c][at % Planes][at / Planes] =
            x[((first + at / Planes) * d + c) * Planes + at % Planes];
      }
    }
    for (size_t span = 1, step = d / 2; span < d; span *= 2, step /= 2) {
      for (size_t b = 0; b < d / 2; ++b) {
        const size_t k = b & (span - 1);
        auto& low = held[2 * b - k];
        auto& high = held[2 * b - k + span];
        const T real = Planes == 2 ? twiddles[2 * k * step] : 1;
        const T imaginary = Planes == 2 ? twiddles[2 * k * step + 1] : 0;
#pragma omp simd
        for (size_t w = 0; w < lanes; ++w) {
          T added = high[0][w];
          if constexpr (Planes == 2) {
            const T other = added * imaginary + high[1][w] * real;
            added = added * real - high[1][w] * imaginary;
            high[1][w] = low[1][w] - other;
            low[1][w] += other;
          }
          high[0][w] = low[0][w] - added;
          low[0][w] += added;
        }
      }
    }
    for (size_t w = 0; w < rows; ++w) {
      for (size_t at = 0; at < d * Planes; ++at) {
        y[(first + w) * d * Planes + at] = held[at / Planes][at % Planes][w];
      }
    }
  }
}

}  // namespace

qmc::work_on host_qmc(state& /*state*/, const task& wanted) {
  return with_type<float, double>(wanted.type, [&]<typename T>(T) -> qmc::work_on {
    return [=](const qmc::operands& on) {
      if (wanted.is_transform()) {
        const auto run = wanted.what == problem::fft ? transform<T, 2> : transform<T, 1>;
        run(wanted, on.table.data<T>(), on.x.data<T>(), on.y.data<T>());
        return;
      }
      const auto run = wanted.what == problem::lattice ? lattice<T>
                       : wanted.what == problem::dnb2  ? digital_net<T>
                                                       : halton<T>;
      run(wanted, on.table.data<uint32_t>(), on.y.data<T>());
    };
  });
}

}  // namespace clperf::peers
