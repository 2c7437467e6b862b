// Sorts a range of encoded keys on one core. The range is dealt into bins of equal width, and so on
// for any bin that is still too full, until the sorting network can take it. INDEX holds a position.

#include "sort_keys.cl"
#include "sort_network.cl"

#define KEY_BITS (8 * PASSES)
#define MOST_BINS 1024
// Few bins that hold this many on average overflow a block.
#define KEYS_A_BIN 216
// Dealing into MOST_BINS settles almost ten bits of a key, so no more ranges than this can wait,
// even if as many did at the start.
#define MOST_WAITING ((KEY_BITS / 10 + 2) * MOST_BINS)
#define BATCH_ROWS 16
#define BATCH (BATCH_ROWS * LANES)

// vload16 is no substitute: PoCL makes several loads of it.
typedef row __attribute__((aligned(sizeof(T)))) unaligned_row;
#define ROW_AT(space, address) (*(space unaligned_row*)(address))

// Bins of equal width, side by side. Keys beyond them count to the nearest.
typedef struct {
  T least, span;
  uint shift;
  float scale;
} grid;

INLINE grid grid_of(T least, T most, uint bins) {
  // A float holds 24 bits exactly.
  const uint shift = max(KEY_BITS - (uint)clz(most - least), 24U) - 24;
  const T span = (most - least) >> shift;
  return (grid){least, span, shift, (bins - 0.25f) / max((uint)span, 1U)};
}

INLINE int16 bins_of(grid bins, row keys) {
  const row offsets = min((max(keys, bins.least) - bins.least) >> (T)bins.shift, bins.span);
  return convert_int16(convert_float16(convert_int16(offsets)) * bins.scale);
}

INLINE uint bin_of(grid bins, T key) { return bins_of(bins, (row)key).s0; }

// To within the rounding of a float.
INLINE T start_of_bin(grid bins, uint bin) {
  return bins.least + (min((T)(bin / bins.scale), bins.span) << bins.shift);
}

typedef union {
  row rows[BATCH_ROWS];
  T each[BATCH];
} key_batch;

typedef union {
  int16 rows[BATCH_ROWS];
  uint each[BATCH];
} bin_batch;

// Reads the next keys, after `done` of `size`, finds their bins, and returns how many there are.
// Neighbours in sorted input would wait on one counter, so the keys come from four places in turn.
// The same places of `soon` are fetched into the cache.
INLINE uint read_batch(global const T* from, INDEX size, INDEX done, bool encoded, grid into,
                       global const T* soon, key_batch* keys, bin_batch* bins) {
  const INDEX quarter = size / BATCH * (BATCH / 4);
  if (size - done >= BATCH) {
    UNROLL for (uint r = 0; r < BATCH_ROWS; ++r) {
      const INDEX at = r % 4 * quarter + done / 4 + r / 4 * LANES;
      keys->rows[r] = ROW_AT(global, from + at);
      PREFETCH(soon + at);
    }
    transpose(keys->rows, BATCH_ROWS, 2);
  } else {
    for (uint i = 0; i < BATCH; ++i) {
      keys->each[i] = from[done + min((INDEX)i, size - done - 1)];
    }
  }
  UNROLL for (uint r = 0; r < BATCH_ROWS; ++r) {
    keys->rows[r] = encoded ? keys->rows[r] : ENCODED(keys->rows[r]);
    bins->rows[r] = bins_of(into, keys->rows[r]);
  }
  return min(size - done, (INDEX)BATCH);
}

#define FOR_EACH_OF_BATCH(i, held) _Pragma("unroll 8") for (ulong i = 0; i < (held); ++i)

typedef union {
  row rows[LANES];
  T each[BLOCK];
} key_block;

// Sorts a block whose keys from `size` on are LARGEST, and decodes the others. Rows overlap at the
// end instead of passing it.
INLINE void sort_into(key_block* block, uint size, global T* to) {
  sort_block(block->rows);
  if (size < LANES) {
    for (uint i = 0; i < size; ++i) {
      to[i] = decode(block->each[i]);
    }
  } else {
    UNROLL for (uint r = 0; r < LANES; ++r) {
      const uint at = min(r * LANES, size - LANES);
      const row sorted = ROW_AT(private, block->each + at);
      ROW_AT(global, to + at) = DECODED(sorted);
    }
  }
}

// Sorts at most a block of keys, and decodes them.
INLINE void sort_few(global const T* from, uint size, global T* to) {
  key_block block;
  if (size < LANES) {
    for (uint i = 0; i < BLOCK; ++i) {
      block.each[i] = i < size ? from[i] : LARGEST;
    }
  } else {
    UNROLL for (uint r = 0; r < LANES; ++r) {
      const uint at = min(r * LANES, size - LANES);
      block.rows[r] = LANE_NUMBERS < (T)(r * LANES - at) ? (row)LARGEST : ROW_AT(global, from + at);
    }
  }
  sort_into(&block, size, to);
}

INLINE void find_extremes(global const T* from, INDEX size, T* least, T* most) {
  row lows = ROW_AT(global, from + size - LANES), highs = lows;
  for (INDEX r = 0; r < size / LANES; ++r) {
    lows = min(lows, ROW_AT(global, from + r * LANES));
    highs = max(highs, ROW_AT(global, from + r * LANES));
  }
  UNROLL for (uint step = 0; step < 4; ++step) {
    lows = min(lows, swapped(lows, 1 << step));
    highs = max(highs, swapped(highs, 1 << step));
  }
  *least = lows.s0;
  *most = highs.s0;
}

INLINE void fill(global T* keys, ulong first, ulong end, T encoded) {
  for (ulong i = first; i < end; ++i) {
    keys[i] = decode(encoded);
  }
}

// Moves the keys into `count` bins, and leaves in `ends` where each of those ends.
INLINE void deal(global const T* restrict from, INDEX size, grid into, uint count,
                 global T* restrict to, INDEX* ends) {
  key_batch keys;
  bin_batch bins;
  for (uint b = 0; b < count; ++b) {
    ends[b] = 0;
  }
  for (INDEX done = 0, held; done < size; done += held) {
    held = read_batch(from, size, done, true, into, to, &keys, &bins);
    FOR_EACH_OF_BATCH(i, held) { ++ends[bins.each[i]]; }
  }
  INDEX start = 0;
  for (uint b = 0; b < count; ++b) {
    const INDEX held = ends[b];
    ends[b] = start;
    start += held;
  }
  for (INDEX done = 0, held; done < size; done += held) {
    held = read_batch(from, size, done, true, into, from, &keys, &bins);
    FOR_EACH_OF_BATCH(i, held) { to[ends[bins.each[i]]++] = keys.each[i]; }
  }
}

typedef struct {
  INDEX first, size;
  uint in_spare;
} range;

// Sorts the `left` ranges that are `waiting`. The keys move to and fro between the same places of
// `keys` and `spare`, and end in `keys`. `ahead` is how far on the next bucket lies. Inlined beside
// sort_by_slots, it takes 4% longer.
static __attribute__((noinline)) void sort_ranges(range* waiting, uint left, INDEX ahead,
                                                  global T* keys, global T* spare) {
  while (left > 0) {
    const range next = waiting[--left];
    global const T* from = (next.in_spare ? spare : keys) + next.first;
    if (next.size <= BLOCK) {
      // The network leaves the memory idle, and the range after this one is likely to be next.
      UNROLL for (uint r = 0; r < LANES; ++r) {
        PREFETCH(spare + ahead + next.first + r * LANES);
      }
      sort_few(from, next.size, keys + next.first);
      continue;
    }
    T least, most;
    find_extremes(from, next.size, &least, &most);
    if (least == most) {
      fill(keys + next.first, 0, next.size, least);
      continue;
    }
    const INDEX wanted = next.size / KEYS_A_BIN + 1;
    const uint count = wanted <= MOST_BINS ? wanted : min(wanted / 64, (INDEX)256);
    INDEX ends[MOST_BINS];
    deal(from, next.size, grid_of(least, most, count), count,
         (next.in_spare ? keys : spare) + next.first, ends);
    // Neighbouring bins that fit one block are sorted together.
    INDEX end = next.size;
    for (uint b = count; b-- > 0;) {
      const INDEX begin = b > 0 ? ends[b - 1] : 0, earlier = b > 1 ? ends[b - 2] : 0;
      if (begin < end && (b == 0 || end - earlier > BLOCK)) {
        waiting[left++] = (range){next.first + begin, end - begin, !next.in_spare};
        end = begin;
      }
    }
  }
}
