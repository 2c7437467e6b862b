// Sorts a range whose keys are spread evenly between known bounds, without counting them first. Each
// bin gets a slot in local memory, of which there are LOCAL_BYTES, with room for far more than its
// share. Traffic: the range is read once and written once, and the slots stay in the cache.

#include "sort_range.cl"

// An odd number of cache lines, so that the slots' ends fall into different sets.
#define SLOT (19 * LANES)
// A slot that overflows spoils the next, and is noticed within this many keys.
#define UNCHECKED (8 * BATCH)
#define SLOTS ((uint)(LOCAL_BYTES / sizeof(T) - UNCHECKED) / SLOT)

typedef struct {
  T each[SLOTS * SLOT + UNCHECKED];
} __attribute__((aligned(128))) slots;

// False if a slot overflows. `ends` says where each one's keys end.
INLINE bool deal_into_slots(global const T* restrict from, uint size, grid into, uint count,
                            local T* restrict to, uint* ends) {
  key_batch keys;
  bin_batch bins;
  for (uint b = 0; b < count; ++b) {
    ends[b] = b * SLOT;
  }
  for (uint done = 0, held; done < size; done += held) {
    held = read_batch(from, size, done, true, into, from + BLOCK, &keys, &bins);
    FOR_EACH_OF_BATCH(i, held) { to[ends[bins.each[i]]++] = keys.each[i]; }
    if ((done + held) % UNCHECKED == 0 || done + held == size) {
      uint fullest = 0;
      for (uint b = 0; b < count; ++b) {
        fullest = max(fullest, ends[b] - b * SLOT);
      }
      if (fullest > SLOT) {
        return false;
      }
    }
  }
  return true;
}

// For a range in `spare`. Returns how many ranges it leaves `waiting`: the bins that hold more than
// a block, or else the whole.
INLINE uint sort_by_slots(range whole, T least, T most, local slots* room, global T* keys,
                          global const T* spare, range* waiting) {
  const uint count = whole.size / KEYS_A_BIN + 1;
  uint ends[SLOTS];
  if (whole.size >= SLOTS * KEYS_A_BIN ||
      !deal_into_slots(spare + whole.first, whole.size, grid_of(least, most, count), count,
                       room->each, ends)) {
    waiting[0] = whole;
    return 1;
  }
  uint left = 0;
  INDEX first = whole.first;
  for (uint b = 0; b < count; ++b) {
    local const T* slot = room->each + b * SLOT;
    const uint size = ends[b] - b * SLOT;
    if (size > BLOCK) {
      for (uint i = 0; i < size; ++i) {
        keys[first + i] = slot[i];
      }
      waiting[left++] = (range){first, size, false};
    } else {
      key_block block;
      UNROLL for (uint r = 0; r < LANES; ++r) {
        // The network leaves the memory idle.
        PREFETCH(spare + first + whole.size + r * LANES);
        const row held = ((local const row*)slot)[r];
        block.rows[r] = LANE_NUMBERS + (T)(r * LANES) < (T)size ? held : (row)LARGEST;
      }
      sort_into(&block, size, keys + first);
    }
    first += size;
  }
  return left;
}
