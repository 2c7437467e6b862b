// Sum, minimum, maximum or dot product in one launch. Groups stride over tiles and each publishes one
// partial result; whichever finishes last combines those, in a fixed order. Traffic: n reads of x,
// and for the dot product of y. No group waits for another. WORK_GROUP is a power of two.

#include "between_groups.cl"
#include "warp.cl"

#if OP_SUM
#define IDENTITY ((T)0)
#define COMBINE(a, b) ((a) + (b))
#elif OP_MIN
#define IDENTITY ((T)INFINITY)
#define COMBINE(a, b) ((b) < (a) ? (b) : (a))
#else
#define IDENTITY ((T)-INFINITY)
#define COMBINE(a, b) ((b) > (a) ? (b) : (a))
#endif

// Vector i after element `from`, and element i.
#if OP_DOT
#define VECTOR(from, i) (LOAD(x + (from), i) * LOAD(y + (from), i))
#define ELEMENT(i) (x[i] * y[i])
#else
#define VECTOR(from, i) LOAD(x + (from), i)
#define ELEMENT(i) x[i]
#endif

#define TILE ((ulong)WORK_GROUP * ITEMS * WIDTH)
#define WORDS (sizeof(T) / 4)
// Independent accumulators hide a CPU's latency, and each on its own part of the tile keeps more of
// its prefetchers busy. A GPU has other work-items for that.
#define CHAINS (PATH_CPU ? 4 : 1)

typedef union {
  T value;
  uint word[WORDS];
} partial;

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

// Work-item 0 gets the result.
#if PATH_PTX
INLINE T reduce_warp(T value, uint lane) {
  UNROLL for (uint distance = WARP / 2; distance > 0; distance /= 2) {
    const T other = value_of_lane(value, lane ^ distance);
    value = COMBINE(value, other);
  }
  return value;
}

INLINE T reduce_group(T value, local T* exchange) {
  const uint lane = get_local_id(0) % WARP;
  value = reduce_warp(value, lane);
  if (lane == 0) {
    exchange[get_local_id(0) / WARP] = value;
  }
  sync_group();
  return reduce_warp(lane < WORK_GROUP / WARP ? exchange[lane] : IDENTITY, lane);
}
#else
INLINE T reduce_group(T value, local T* exchange) {
  const uint id = get_local_id(0);
  exchange[id] = value;
  for (uint active = WORK_GROUP / 2; active > 0; active /= 2) {
    sync_group();
    if (id < active) {
      exchange[id] = COMBINE(exchange[id], exchange[id + active]);
    }
  }
  return exchange[id];
}
#endif

// `shared` holds the count of finished groups, zero between launches, and then their results.
KERNEL reduce(ulong n, global const T* restrict x, global const T* restrict y,
              global T* restrict result, global uint* shared) {
  local T exchange[WORK_GROUP];
  local uint is_last;
  const uint groups = get_num_groups(0);
  global uint* partials = shared + 1;

  const partial own = {reduce_group(reduce_own_tiles(n, x, y), exchange)};
  if (groups == 1) {
    if (get_local_id(0) == 0) {
      *result = own.value;
    }
    return;
  }
  if (get_local_id(0) == 0) {
    UNROLL for (uint w = 0; w < WORDS; ++w) {
      publish(partials + get_group_id(0) * WORDS + w, own.word[w]);
    }
    device_fence();
    is_last = atomic_inc(shared) == groups - 1;
  }
  sync_group();
  if (!is_last) {
    return;
  }

  device_fence();
  T total = IDENTITY;
  for (uint group = get_local_id(0); group < groups; group += WORK_GROUP) {
    partial other;
    UNROLL for (uint w = 0; w < WORDS; ++w) {
      other.word[w] = observe(partials + group * WORDS + w);
    }
    total = COMBINE(total, other.value);
  }
  total = reduce_group(total, exchange);
  if (get_local_id(0) == 0) {
    *result = total;
    publish(shared, 0);
  }
}
