// y = x + other, x * other, x + scalar, x * scalar, and sin x.
// Traffic: n reads of each input and n writes.

#include "elementwise.cl"

#define FILL_Y(vector_i, element_i)       \
  if (TILE_IS_WHOLE(n)) {                 \
    FOR_EACH_ITEM(k) {                    \
      const ulong i = VECTOR_INDEX(k);    \
      STORE_FRESH(y, i, vector_i);        \
    }                                     \
  } else {                                \
    FOR_EACH_LEFTOVER(i, n) { y[i] = element_i; } \
  }

#define INPUT global const T* restrict
#define OUTPUT global T* restrict

KERNEL add(ulong n, INPUT other, INPUT x, OUTPUT y) {
  FILL_Y(LOAD(x, i) + LOAD(other, i), x[i] + other[i]);
}

KERNEL multiply(ulong n, INPUT other, INPUT x, OUTPUT y) {
  FILL_Y(LOAD(x, i) * LOAD(other, i), x[i] * other[i]);
}

KERNEL add_scalar(ulong n, T scalar, INPUT x, OUTPUT y) {
  FILL_Y(LOAD(x, i) + scalar, x[i] + scalar);
}

KERNEL multiply_scalar(ulong n, T scalar, INPUT x, OUTPUT y) {
  FILL_Y(LOAD(x, i) * scalar, x[i] * scalar);
}

KERNEL sine(ulong n, INPUT x, OUTPUT y) { FILL_Y(sin(LOAD(x, i)), sin(x[i])); }
