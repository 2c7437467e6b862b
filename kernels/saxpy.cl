// y = alpha x + y. Traffic: 2n reads and n writes.

#include "elementwise.cl"

KERNEL saxpy(ulong n, T alpha, global const T* restrict x, global T* restrict y) {
  if (TILE_IS_WHOLE(n)) {
    FOR_EACH_ITEM(k) {
      const ulong i = VECTOR_INDEX(k);
      STORE(y, i, alpha * LOAD(x, i) + LOAD(y, i));
    }
  } else {
    FOR_EACH_LEFTOVER(i, n) { y[i] = alpha * x[i] + y[i]; }
  }
}
