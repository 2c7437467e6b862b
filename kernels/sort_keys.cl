// Keys as the sorts see them. T is uint or ulong; SIGNED or FLOATING says what its bits mean.
// The first pass encodes keys so that they order as unsigned numbers, and the last decodes them.
// With PAIRS, a uint value moves with each key.

#include "common.cl"

#define DIGITS 256
#define PASSES ((uint)sizeof(T))
#define SIGN_SHIFT (8 * PASSES - 1)
#define SIGN ((T)1 << SIGN_SHIFT)
#define LARGEST (~(T)0)

// These two take vectors too.
#define ENCODED(key) \
  (FLOATING ? key ^ (((T)0 - (key >> SIGN_SHIFT)) | SIGN) : SIGNED ? key ^ SIGN : key)
#define DECODED(key) \
  (FLOATING ? key ^ (((key >> SIGN_SHIFT) - 1) | SIGN) : SIGNED ? key ^ SIGN : key)

INLINE T encode(T key) { return ENCODED(key); }
INLINE T decode(T key) { return DECODED(key); }

INLINE uint digit_of(T encoded, uint pass) {
#if PATH_PTX
  // One instruction for a shift and a mask. Being volatile, it is repeated where it is needed, which
  // is cheaper than the register that would keep its result.
  const uint word = pass < 4 ? (uint)encoded : (uint)((ulong)encoded >> 32);
  uint digit;
  asm volatile("prmt.b32 %0, %1, 0, %2;"
               : "=r"(digit)
               : "r"(PASSES == 4 ? (uint)encoded : word), "r"(0x4440 + pass % 4));
  return digit;
#else
  return (uint)(encoded >> (8 * pass)) % DIGITS;
#endif
}
