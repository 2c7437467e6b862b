// Floats in [0, 1) from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): counter c gives
// elements 4c to 4c + 3. Traffic: n writes. WIDTH is 4.

#include "elementwise.cl"

INLINE void draw(ulong counter, ulong key, float* values) {
  uint a = (uint)counter, b = (uint)(counter >> 32), c = 0, d = 0;
  uint key_low = (uint)key, key_high = (uint)(key >> 32);
  UNROLL for (uint round = 0; round < 10; ++round) {
    const ulong first = (ulong)a * 0xD2511F53U;
    const ulong second = (ulong)c * 0xCD9E8D57U;
    a = (uint)(second >> 32) ^ b ^ key_low;
    b = (uint)second;
    c = (uint)(first >> 32) ^ d ^ key_high;
    d = (uint)first;
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
  const uint words[4] = {a, b, c, d};
  UNROLL for (uint w = 0; w < 4; ++w) { values[w] = (int)(words[w] >> 8) * 0x1p-24F; }
}

KERNEL philox(ulong n, ulong key, global float* restrict y) {
  float values[4];
  if (TILE_IS_WHOLE(n)) {
    FOR_EACH_ITEM(k) {
      draw(VECTOR_INDEX(k), key, values);
#if PATH_CPU
      // Scalar stores let the compiler vectorise across counters.
      UNROLL for (uint w = 0; w < 4; ++w) { y[4 * VECTOR_INDEX(k) + w] = values[w]; }
#else
      STORE(y, VECTOR_INDEX(k), ((float4)(values[0], values[1], values[2], values[3])));
#endif
    }
  } else {
    for (ulong i = VECTOR_INDEX(0); 4 * i < n; i += WORK_GROUP) {
      draw(i, key, values);
      UNROLL for (uint w = 0; w < 4; ++w) {
        if (4 * i + w < n) {
          y[4 * i + w] = values[w];
        }
      }
    }
  }
}
