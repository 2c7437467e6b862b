// The first step of Onesweep: where each digit's keys start in the output, for all passes at once.
// Each group adds the prefix sums of its own counts to the totals, so no second launch is needed.
// Traffic: n reads.

#include "sort_keys.cl"

#define TILE (WORK_GROUP * ITEMS * WIDTH)
#define COUNTERS (PASSES * DIGITS)
#define ROW 16

INLINE void count_key(local uint* counts, T key) {
  key = encode(key);
  UNROLL for (uint pass = 0; pass < PASSES; ++pass) {
    atomic_inc(counts + pass * DIGITS + digit_of(key, pass));
  }
}

// `starts` holds two sets of `set_size` 64-bit counters, as low and high words. This launch adds
// to `set` and clears the other for the next sort.
KERNEL histogram(ulong n, global const T* restrict keys, global uint* starts, uint set,
                 uint set_size) {
  local uint counts[COUNTERS];
  local uint row_sums[COUNTERS / ROW];
  const uint id = get_local_id(0);

  for (uint i = id; i < COUNTERS; i += WORK_GROUP) {
    counts[i] = 0;
  }
  sync_group();

  ulong tile = get_group_id(0);
  for (; tile < n / TILE; tile += get_num_groups(0)) {
    V loaded[ITEMS];
    FOR_EACH_ITEM(k) { loaded[k] = LOAD(keys + tile * TILE, k * WORK_GROUP + id); }
    FOR_EACH_ITEM(k) {
      const vector_parts parts = {loaded[k]};
      UNROLL for (uint w = 0; w < WIDTH; ++w) { count_key(counts, parts.part[w]); }
    }
  }
  if (tile == n / TILE) {
    for (ulong i = tile * TILE + id; i < n; i += WORK_GROUP) {
      count_key(counts, keys[i]);
    }
  }
  sync_group();

  for (uint row = id; row < COUNTERS / ROW; row += WORK_GROUP) {
    uint sum = 0;
    UNROLL for (uint i = 0; i < ROW; ++i) {
      const uint count = counts[row * ROW + i];
      counts[row * ROW + i] = sum;
      sum += count;
    }
    row_sums[row] = sum;
  }
  sync_group();

  for (uint i = id; i < COUNTERS; i += WORK_GROUP) {
    uint start = counts[i];
    for (uint row = i / DIGITS * (DIGITS / ROW); row < i / ROW; ++row) {
      start += row_sums[row];
    }
    global uint* total = starts + 2 * (set * set_size + i);
    if (n <= UINT_MAX) {
      atomic_add(total, start);
    } else if (atomic_add(total, start) > UINT_MAX - start) {
      atomic_inc(total + 1);
    }
    if (get_group_id(0) == 0) {
      vstore2((uint2)0, (1 - set) * set_size + i, starts);
    }
  }
}
