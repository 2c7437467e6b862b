// Sum, minimum, maximum or dot product. Groups stride over tiles, and
// reduce_groups.cl combines their results. Traffic: n reads of x, and for the dot product of y.
// The host sets ONE_TILE if a GPU's whole input fits one, which leaves out the code for the others.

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

// Takes `count` elements, a tile at most. Whole vectors go into `*chain`; the rest is returned.
#if PATH_CPU
INLINE T reduce_rest(uint count, global const T* x, global const T* y, V* chain) {
  for (uint i = 0; i < count / WIDTH; ++i) {
    const V loaded = VECTOR(0, i);
    *chain = COMBINE(*chain, loaded);
  }
  T result = IDENTITY;
  for (uint i = count / WIDTH * WIDTH; i < count; ++i) {
    result = COMBINE(result, ELEMENT(i));
  }
  return result;
}
#else
// All loads come before the first use, so that they wait for memory together.
INLINE T reduce_rest(uint count, global const T* x, global const T* y, V* chain) {
  V loaded[ITEMS];
  FOR_EACH_ITEM(k) {
    const uint i = k * WORK_GROUP + get_local_id(0);
    loaded[k] = i < count / WIDTH ? VECTOR(0, i) : (V)IDENTITY;
  }
  T result = IDENTITY;
  FOR_EACH_OF(k, (WIDTH + WORK_GROUP - 1) / WORK_GROUP) {
    const uint i = count / WIDTH * WIDTH + k * WORK_GROUP + get_local_id(0);
    const T element = i < count ? ELEMENT(i) : IDENTITY;
    result = COMBINE(result, element);
  }
  FOR_EACH_ITEM(k) { *chain = COMBINE(*chain, loaded[k]); }
  return result;
}
#endif

INLINE T reduce_own_tiles(ulong n, global const T* x, global const T* y) {
  V chain[CHAINS];
  UNROLL for (uint c = 0; c < CHAINS; ++c) { chain[c] = IDENTITY; }
  ulong tile = get_group_id(0);
  for (; !ONE_TILE && tile < n / TILE; tile += get_num_groups(0)) {
    const ulong own = tile * TILE + get_local_id(0) * WIDTH;
    FOR_EACH_OF(k, ITEMS / CHAINS) {
      UNROLL for (uint c = 0; c < CHAINS; ++c) {
        const V loaded = VECTOR(own, (c * (ITEMS / CHAINS) + k) * WORK_GROUP);
        chain[c] = COMBINE(chain[c], loaded);
      }
    }
  }
  T result = IDENTITY;
  if (ONE_TILE || tile == n / TILE) {
    const ulong first = ONE_TILE ? 0 : tile * TILE;
    result = reduce_rest(n - first, x + first, y + first, chain);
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
  const T own = reduce_own_tiles(n, x, y);
  if (ONE_TILE) {
    const T total = reduce_group(own, exchange);
    if (get_local_id(0) == 0) {
      *result = total;
    }
  } else {
    reduce_all_groups(own, exchange, &is_last, result, shared);
  }
}
