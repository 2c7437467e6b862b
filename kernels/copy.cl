// y = x. Traffic: n reads and n writes.

#include "elementwise.cl"

KERNEL copy(ulong n, global const T* restrict x, global T* restrict y) {
  if (TILE_IS_WHOLE(n)) {
    FOR_EACH_ITEM(k) { STORE_FRESH(y, VECTOR_INDEX(k), LOAD(x, VECTOR_INDEX(k))); }
  } else {
    FOR_EACH_LEFTOVER(i, n) { y[i] = x[i]; }
  }
}
