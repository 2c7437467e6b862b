// Sample sort of keys for a CPU. A sorted sample shows how to cut the keys into 256 buckets of about
// one size. A work-item counts one contiguous chunk by bucket, then scatters it. Last, each bucket is
// sorted in the cache. Traffic, while a bucket fits there: 3n reads and 2n writes if the keys are
// spread evenly, and otherwise 4n reads.

#include "sort_slots.cl"
#include "sort_lines.cl"

#define CELLS 4096
#define SAMPLES_A_BUCKET (SAMPLES / DIGITS)

// A key belongs in the bucket whose number is that of the splitters below it, but a search is slow.
// Keys that are spread evenly are cut into bins of equal width instead. Other keys look their bucket
// up in a finer grid of cells, each of which goes whole into the bucket where it begins. Only if that
// would leave one core with too much to do is there a search, from that bucket on.
typedef struct {
  T splitters[2 * DIGITS];  // A search may run past the last.
  grid bins;
  uint is_even, search_steps;
  uchar bucket_of[CELLS];
} plan;

typedef char plan_must_fit_its_buffer[sizeof(plan) <= PLAN_BYTES ? 1 : -1];

// One key from each stretch of the input, at places that no regular pattern follows.
KERNEL draw(ulong n, global const T* keys, global T* sample) {
  const ulong stretch = n / SAMPLES;
  for (uint i = 0; i < SAMPLES; ++i) {
    sample[i] = keys[i * stretch + (stretch * (i * i * 0x9E3779B9U >> 8) >> 24)];
  }
}

// Returns their number. A key that is common enough to repeat gets a bucket of its own.
INLINE uint choose_splitters(global const T* sample, global T* splitters) {
  uint count = 0;
  for (uint b = 1; b < DIGITS; ++b) {
    const T key = encode(sample[b * SAMPLES_A_BUCKET]);
    if (count == 0 || key != splitters[count - 1]) {
      splitters[count++] = key;
    } else if (key > 0 && (count == 1 || splitters[count - 2] != key - 1)) {
      splitters[count - 1] = key - 1;
      splitters[count++] = key;
    }
  }
  for (uint b = count; b < 2 * DIGITS; ++b) {
    splitters[b] = LARGEST;
  }
  return count;
}

INLINE bool some_bin_holds(uint share, global const T* sample, grid bins) {
  bool found = false;
  for (uint i = 0; i + share < SAMPLES; i += SAMPLES_A_BUCKET) {
    found |= bin_of(bins, encode(sample[i])) == bin_of(bins, encode(sample[i + share]));
  }
  return found;
}

KERNEL make_plan(global const T* sample, uint cores, global plan* made) {
  const uint too_much = cores == 1 ? SAMPLES : max(SAMPLES / 2 / cores, 2U * SAMPLES_A_BUCKET);
  made->bins = grid_of(encode(sample[0]), encode(sample[SAMPLES - 1]), DIGITS);
  made->is_even = !some_bin_holds(min(too_much, 3U * SAMPLES_A_BUCKET), sample, made->bins);
  made->search_steps = 0;
  if (made->is_even) {
    return;
  }
  const uint count = choose_splitters(sample, made->splitters);
  made->bins = grid_of(made->splitters[0], made->splitters[count - 1], CELLS);
  uint cell = 0, most_in_a_cell = 0;
  for (uint b = 0; b <= count; ++b) {
    const uint last = b < count ? bin_of(made->bins, made->splitters[b]) : CELLS - 1;
    for (; cell <= last; ++cell) {
      made->bucket_of[cell] = b;
    }
    most_in_a_cell = max(most_in_a_cell, min(b + 1, count) - made->bucket_of[last]);
  }
  if (some_bin_holds(too_much, sample, made->bins)) {
    made->search_steps = 32 - clz(most_in_a_cell);
  }
}

// As read_batch, but finds the keys' buckets.
INLINE uint read_buckets(global const plan* made, global const T* from, uint size, uint done,
                         key_batch* keys, bin_batch* buckets) {
  const uint held = read_batch(from, size, done, false, made->bins, from + BLOCK, keys, buckets);
  if (!made->is_even) {
    FOR_EACH_OF_BATCH(i, BATCH) { buckets->each[i] = made->bucket_of[buckets->each[i]]; }
  }
  for (uint step = made->search_steps; step-- > 0;) {
    global const T* splitters = made->splitters + (1 << step) - 1;
    FOR_EACH_OF_BATCH(i, BATCH) {
      buckets->each[i] += (uint)(keys->each[i] > splitters[buckets->each[i]]) << step;
    }
  }
  return held;
}

KERNEL count(ulong n, ulong chunk_size, global const plan* made, global const T* restrict from,
             global uint* restrict counts) {
  const ulong first = get_group_id(0) * chunk_size;
  const uint size = min(chunk_size, n - first);
  uint counted[DIGITS] = {0};
  key_batch keys;
  bin_batch buckets;
  for (uint done = 0, held; done < size; done += held) {
    held = read_buckets(made, from + first, size, done, &keys, &buckets);
    FOR_EACH_OF_BATCH(i, held) { ++counted[buckets.each[i]]; }
  }
  for (uint b = 0; b < DIGITS; ++b) {
    counts[get_group_id(0) * DIGITS + b] = counted[b];
  }
}

KERNEL scatter(ulong n, ulong chunk_size, global const plan* made, global const T* restrict from,
               global T* restrict to, global const uint* restrict counts, global ulong* starts) {
  local gathering lines;
  open_lines(&lines, counts);
  for (uint b = 0; get_group_id(0) == 0 && b <= DIGITS; ++b) {
    starts[b] = b < DIGITS ? lines.begin[b] : n;
  }
  const ulong first = get_group_id(0) * chunk_size;
  const uint size = min(chunk_size, n - first);
  key_batch keys;
  bin_batch buckets;
  for (uint done = 0, held; done < size; done += held) {
    held = read_buckets(made, from + first, size, done, &keys, &buckets);
    FOR_EACH_OF_BATCH(i, held) {
      add_to_line(&lines, buckets.each[i], keys.each[i], 0, to, 0);
    }
  }
  close_lines(&lines, to, 0);
}

INLINE bool has_one_key(global const plan* made, uint b) {
  return made->search_steps > 0 && made->splitters[b] == (b > 0 ? made->splitters[b - 1] + 1 : 0);
}

// A group sorts one bucket from `spare` into `keys`. Without a plan, the one group sorts `keys`.
KERNEL finish(ulong n, global const plan* made, global const ulong* starts, global T* keys,
              global T* spare) {
  local slots room;
  range waiting[MOST_WAITING], own = {0, n, false};
  if (made) {
    // A bucket of one key may be most of the input, so every group writes a slice of it.
    const uint group = get_group_id(0);
    for (uint b = 0; made->search_steps > 0 && b < DIGITS; ++b) {
      const ulong all = has_one_key(made, b) ? starts[b + 1] - starts[b] : 0;
      fill(keys + starts[b], all * group / DIGITS, all * (group + 1) / DIGITS, made->splitters[b]);
    }
    if (has_one_key(made, group)) {
      return;
    }
    own = (range){starts[group], starts[group + 1] - starts[group], true};
  } else {
    // From a plain 0, PoCL 7.1 would run the rest twice: see docs/reproducers/twice.cl.
    for (ulong i = get_local_id(0); i < n; ++i) {
      keys[i] = encode(keys[i]);
    }
  }
  waiting[0] = own;
  uint left = 1;
  if (made && made->is_even) {
    const uint group = get_group_id(0);
    left = sort_by_slots(own, start_of_bin(made->bins, group), start_of_bin(made->bins, group + 1),
                         &room, keys, spare, waiting);
  }
  sort_ranges(waiting, left, own.size, keys, spare);
}
