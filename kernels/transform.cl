// y = f(x). Traffic: n reads and n writes.
//   square: x^2 + 1, bound by memory.
//   series: 1 + x + ... + x^(TERMS - 1) by Horner's rule, bound by arithmetic.

#include "elementwise.cl"

KERNEL square(ulong n, global const T* restrict x, global T* restrict y) {
  if (TILE_IS_WHOLE(n)) {
    FOR_EACH_ITEM(k) {
      const V value = LOAD(x, VECTOR_INDEX(k));
      STORE_FRESH(y, VECTOR_INDEX(k), value * value + (T)1);
    }
  } else {
    FOR_EACH_LEFTOVER(i, n) { y[i] = x[i] * x[i] + 1; }
  }
}

// Each step waits for the one before, so a CPU needs several vectors under way to stay busy.
#define CHAINS (PATH_CPU ? 4 : 1)

KERNEL series(ulong n, global const T* restrict x, global T* restrict y) {
  if (TILE_IS_WHOLE(n)) {
    for (uint k = 0; k < ITEMS; k += CHAINS) {
      V value[CHAINS];
      V sum[CHAINS];
      UNROLL for (uint c = 0; c < CHAINS; ++c) {
        value[c] = LOAD(x, VECTOR_INDEX(k + c));
        sum[c] = (T)1;
      }
#if !PATH_CPU
#pragma unroll
#endif
      for (uint term = 1; term < TERMS; ++term) {
        UNROLL for (uint c = 0; c < CHAINS; ++c) { sum[c] = sum[c] * value[c] + (T)1; }
      }
      UNROLL for (uint c = 0; c < CHAINS; ++c) { STORE_FRESH(y, VECTOR_INDEX(k + c), sum[c]); }
    }
  } else {
    FOR_EACH_LEFTOVER(i, n) {
      T sum = 1;
      for (uint term = 1; term < TERMS; ++term) {
        sum = sum * x[i] + 1;
      }
      y[i] = sum;
    }
  }
}
