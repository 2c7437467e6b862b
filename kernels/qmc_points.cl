// The first n points of a lattice, a base-2 digital net or the Halton sequence, as n rows of D.
// Traffic: n D writes. The host defines one of LATTICE, NET and HALTON; GRAY or LINEAR for those
// orders; and LINEAR_SHIFT, which is 32 - log2 n, or -1 if n is no power of two.
// See qmc::task for the table.

#include "qmc_bits.cl"

#define TABLE global const uint* restrict table
#define SHIFT(j) table[j]
#define GENERATOR(row, j) table[(1 + (row)) * D + (j)]

INLINE T unit(uint bits) {
  return sizeof(T) == 4 ? (T)(int)(bits >> 8) * (T)0x1p-24F : (T)bits * (T)0x1p-32F;
}

// These two are linear over XOR: f(a ^ b) = f(a) ^ f(b).
INLINE uint multiplier(uint i) {
  return LINEAR ? (uint)((ulong)i << (LINEAR_SHIFT & 63)) : reverse_bits(GRAY ? i ^ (i >> 1) : i);
}

INLINE uint net_bits(TABLE, uint i, uint j) {
  const uint digits = GRAY ? i ^ (i >> 1) : i;
  uint bits = 0;
  FOR_EACH_OF(b, 32) {
    if (digits >> b & 1) {
      bits ^= GENERATOR(b, j);
    }
  }
  return bits;
}

// The radical inverse of i, divided by `scale`.
INLINE T scaled_inverse(uint i, uint base, ulong scale) {
  ulong reversed = 0;
  for (; i > 0; i /= base) {
    reversed = reversed * base + i % base;
    scale *= base;
  }
  return (T)reversed / (T)scale;
}

INLINE T radical_inverse(uint i, uint base) { return scaled_inverse(i, base, 1); }

#define BY_DIVISION (LATTICE && LINEAR && LINEAR_SHIFT < 0)

INLINE T entry(TABLE, uint n, uint i, uint j) {
  const uint generator = GENERATOR(0, j);
#if HALTON
  return radical_inverse(i, generator);
#elif NET
  return unit(net_bits(table, i, j) ^ SHIFT(j));
#elif BY_DIVISION
  return unit((uint)(((ulong)i * generator % n << 32) / n) + SHIFT(j));
#else
  return unit(multiplier(i) * generator + SHIFT(j));
#endif
}

// Each entry from its definition, by as many work-items as there are.
kernel void by_entry(uint n, TABLE, global T* restrict y) {
  for (ulong at = get_global_id(0); at < (ulong)n * D; at += get_global_size(0)) {
    y[at] = entry(table, n, at / D, at % D);
  }
}

#if PATH_CPU

// A work-item writes ITEMS whole rows, each from the one before.
KERNEL tuned(uint n, TABLE, global T* restrict y) {
  const uint first = get_global_id(0) * ITEMS;
  const uint end = min((ulong)first + ITEMS, (ulong)n);
  // A net's bits; or Halton's lowest digit, and the radical inverse of the others.
  uint low[D];
  T high[D];
  for (uint j = 0; j < D && !LATTICE; ++j) {
    low[j] = NET ? net_bits(table, first, j) ^ SHIFT(j) : first % GENERATOR(0, j);
    high[j] = NET ? 0 : radical_inverse(first / GENERATOR(0, j), GENERATOR(0, j));
  }
  for (uint i = first; i < end; ++i) {
    global T* restrict row = y + (ulong)i * D;
#if LATTICE
    for (uint j = 0; j < D; ++j) {
      row[j] = entry(table, n, i, j);
    }
#elif NET
    const uint carries = 31 - clz(~i & (i + 1));
    for (uint j = 0; j < D; ++j) {
      row[j] = unit(low[j]);
      low[j] ^= GENERATOR(32 + carries, j);
    }
#else
    for (uint j = 0; j < D; ++j) {
      row[j] = ((T)(int)low[j] + high[j]) / (T)(int)GENERATOR(0, j);
    }
    for (uint j = 0; j < D; ++j) {
      if (++low[j] == GENERATOR(0, j)) {
        low[j] = 0;
        high[j] = radical_inverse((i + 1) / GENERATOR(0, j), GENERATOR(0, j));
      }
    }
#endif
  }
}

#else

#define SPAN (ROWS * ITEMS)
#define BATCH 8

// An index is split at `block`, the first power of the base that covers SPAN. The digits above it
// change at most once in a column, and those below are so few that a product divides them exactly.
INLINE void write_halton(global T* column, uint first, uint left, uint base) {
  uint block = base;
  uint low_digits = 1;
  for (; block < SPAN; block *= base) {
    ++low_digits;
  }
  const uint reciprocal = UINT_MAX / base + 1;
  const T weight = 1 / (T)block;
  const uint start = first % block;
  const T high = scaled_inverse(first / block, base, block);
  const T next_high = start + SPAN > block ? scaled_inverse(first / block + 1, base, block) : 0;
  for (uint batch = 0; batch < min(left, (uint)SPAN); batch += BATCH * ROWS) {
    uint low[BATCH];
    uint rest[BATCH];
    uint quotients[BATCH];
    FOR_EACH_OF(k, BATCH) {
      const uint unwrapped = start + batch + k * ROWS;
      rest[k] = low[k] = min(unwrapped, unwrapped - block);
      quotients[k] = 0;
    }
#pragma unroll 1
    for (uint digit = 1; digit < low_digits; ++digit) {
      FOR_EACH_OF(k, BATCH) {
        rest[k] = mul_hi(rest[k], reciprocal);
        quotients[k] = quotients[k] * base + rest[k];
      }
    }
    FOR_EACH_OF(k, BATCH) {
      const uint row = batch + k * ROWS;
      const uint reversed = low[k] * (block / base) - quotients[k] * (base * base - 1);
      if (row < left) {
        column[row * D] = (T)reversed * weight + (start + row < block ? high : next_high);
      }
    }
  }
}

// A work-item writes one column of ITEMS rows that lie ROWS apart, so that its neighbours write the
// neighbouring entries at any D. Both are powers of two: row k is then first ^ k ROWS, and the
// compiler works out the second term.
KERNEL tuned(uint n, TABLE, global T* restrict y) {
  const uint j = get_global_id(0) % D;
  const ulong slot = get_global_id(0) / D;
  const ulong first = slot / ROWS * SPAN + slot % ROWS;
  if (first >= n) {
    return;
  }
  const uint generator = GENERATOR(0, j);
  const uint shift = SHIFT(j);
  const uint start = NET ? net_bits(table, first, j) ^ shift : multiplier(first);
  const uint left = n - first;
  global T* column = y + first * D + j;
  if (HALTON) {
    write_halton(column, first, left, generator);
    return;
  }
  FOR_EACH_ITEM(k) {
#if BY_DIVISION
    const T value = entry(table, n, first + k * ROWS, j);
#elif NET
    const T value = unit(start ^ net_bits(table, k * ROWS, j));
#else
    const T value = unit((start ^ multiplier(k * ROWS)) * generator + shift);
#endif
    if (k * ROWS < left) {
      column[k * ROWS * D] = value;
    }
  }
}

#endif
