// Sum, minimum, maximum or dot product. Groups stride over tiles, and
// reduce_groups.cl combines their results. Traffic: n reads of x, and for the dot product of y.

#if OP_SUM
#define IDENTITY ((T)0)
#define COMBINE(a, b) ((a) + (b))
#define COMBINE_SUB_GROUP sub_group_reduce_add
#elif OP_MIN
#define IDENTITY ((T)INFINITY)
#define COMBINE(a, b) ((b) < (a) ? (b) : (a))
#define COMBINE_SUB_GROUP sub_group_reduce_min
#else
#define IDENTITY ((T)-INFINITY)
#define COMBINE(a, b) ((b) > (a) ? (b) : (a))
#define COMBINE_SUB_GROUP sub_group_reduce_max
#endif

#include "reduce_groups.cl"

// Vector i after element `from`, and element i.
#if OP_DOT
#define VECTOR(from, i) (LOAD(x + (from), i) * LOAD(y + (from), i))
#define ELEMENT(i) (x[i] * y[i])
#else
#define VECTOR(from, i) LOAD(x + (from), i)
#define ELEMENT(i) x[i]
#endif

#define TILE ((ulong)WORK_GROUP * ITEMS * WIDTH)
// Independent accumulators hide a CPU's latency, and each on its own part of the tile keeps more of
// its prefetchers busy. A GPU has other work-items for that.
#define CHAINS (PATH_CPU ? 4 : 1)

INLINE T reduce_own_tiles(ulong n, global const T* x, global const T* y) {
  V chain[CHAINS];
  UNROLL for (uint c = 0; c < CHAINS; ++c) { chain[c] = IDENTITY; }
  ulong tile = get_group_id(0);
  for (; tile < n / TILE; tile += get_num_groups(0)) {
    const ulong own = tile * TILE + get_local_id(0) * WIDTH;
    FOR_EACH_OF(k, ITEMS / CHAINS) {
      UNROLL for (uint c = 0; c < CHAINS; ++c) {
        const V loaded = VECTOR(own, (c * (ITEMS / CHAINS) + k) * WORK_GROUP);
        chain[c] = COMBINE(chain[c], loaded);
      }
    }
  }
  T result = IDENTITY;
  if (tile == n / TILE) {
    for (ulong i = tile * (TILE / WIDTH) + get_local_id(0); i < n / WIDTH; i += WORK_GROUP) {
      const V loaded = VECTOR(0, i);
      chain[0] = COMBINE(chain[0], loaded);
    }
    for (ulong i = n / WIDTH * WIDTH + get_local_id(0); i < n; i += WORK_GROUP) {
      result = COMBINE(result, ELEMENT(i));
    }
  }
  UNROLL for (uint c = 0; c < CHAINS; ++c) {
    const vector_parts parts = {chain[c]};
    UNROLL for (uint w = 0; w < WIDTH; ++w) { result = COMBINE(result, parts.part[w]); }
  }
  return result;
}

KERNEL reduce(ulong n, global const T* restrict x, global const T* restrict y,
              global T* restrict result, global ulong* shared) {
  local T exchange[WORK_GROUP];
  local uint is_last;
  reduce_all_groups(reduce_own_tiles(n, x, y), exchange, &is_last, result, shared);
}
