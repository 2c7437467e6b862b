// The first step of Onesweep: where each digit's keys start in the output, for all passes at once.
// Each group adds the prefix sums of its own counts to the totals, so no second launch is needed.
// Traffic: n reads.

#include "sort_keys.cl"

#define TILE (WORK_GROUP * ITEMS * WIDTH)
#define COUNTERS (PASSES * DIGITS)
#define ROW 16
// A digit has a column for each pass in each of COPIES sets of counts.
#define COLUMNS (PASSES * COPIES)

// Each work-item starts at a pass of its own, so that COLUMNS neighbours never meet in a bank of
// local memory, whatever their keys.
INLINE void count_key(local uint (*columns)[COLUMNS], T key) {
  const uint own = get_local_id(0) % COLUMNS;
  const T turned = rotate(encode(key), (T)(8 * (PASSES - own % PASSES)));
  FOR_EACH_OF(step, PASSES) {
    atomic_inc(&columns[digit_of(turned, step)][own / PASSES * PASSES + (own + step) % PASSES]);
  }
}

// `starts` holds two sets of `set_size` 64-bit counters, as low and high words. This launch adds
// to `set` and clears the other for the next sort.
KERNEL histogram(ulong n, global const T* restrict keys, global uint* starts, uint set,
                 uint set_size) {
  local uint columns[DIGITS][COLUMNS];
  local uint counts[COUNTERS];
  local uint row_sums[COUNTERS / ROW];
  const uint id = get_local_id(0);

  for (uint i = id; i < DIGITS * COLUMNS; i += WORK_GROUP) {
    columns[i / COLUMNS][i % COLUMNS] = 0;
  }
  sync_group();

  ulong tile = get_group_id(0);
  for (; tile < n / TILE; tile += get_num_groups(0)) {
    V loaded[ITEMS];
    FOR_EACH_ITEM(k) { loaded[k] = LOAD(keys + tile * TILE, k * WORK_GROUP + id); }
    FOR_EACH_ITEM(k) {
      const vector_parts parts = {loaded[k]};
      UNROLL for (uint w = 0; w < WIDTH; ++w) { count_key(columns, parts.part[w]); }
    }
  }
  if (tile == n / TILE) {
    for (ulong i = tile * TILE + id; i < n; i += WORK_GROUP) {
      count_key(columns, keys[i]);
    }
  }
  sync_group();

  for (uint i = id; i < COUNTERS; i += WORK_GROUP) {
    const uint d = i / PASSES;
    const uint pass = i % PASSES;
    uint sum = 0;
    FOR_EACH_OF(copy, COPIES) { sum += columns[d][(copy + d) % COPIES * PASSES + pass]; }
    counts[pass * DIGITS + d] = sum;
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
