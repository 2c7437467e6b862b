// One 8-bit pass of Onesweep (Adinets and Merrill, 2022). A group counts its tile's digits and
// publishes the counts, orders the tile stably in local memory, learns from its predecessors where
// each digit's run goes, and writes the runs. Traffic: n reads and n writes, and 1 KiB a tile.
//
// The tile is dealt to teams of LANES work-items, and each key takes its slot with one atomic
// increment. That is stable if a team's atomics run in the order of its lanes, as a warp's do on
// NVIDIA. Nothing promises so: each tile checks its order, and if need be ranks its keys again.
//
// It assumes only barriers and 32-bit atomics, and on the PTX path that WORK_GROUP is at least
// DIGITS. Other groups need not progress: after SPINS tries, a silent one's digits are recounted.

#include "between_groups.cl"
#include "sort_keys.cl"
#include "warp.cl"

#define LANES (WORK_GROUP < MOST_LANES ? WORK_GROUP : MOST_LANES)
#define TEAMS (WORK_GROUP / LANES)
#define TILE (WORK_GROUP * ITEMS)

// Long runs are cheap to write, so a tile has as many keys as local memory has words. Wider keys
// pass through it in rounds.
#define ROUNDS ((uint)sizeof(T) / 4)
#define STAGE (WORK_GROUP * ((ITEMS + ROUNDS - 1) / ROUNDS))
// Whether the slots are checked by tags and kept for later. Otherwise keys go straight to theirs.
#define KEEPS_SLOTS (PAIRS || ROUNDS > 1)

// The j-th digit that this work-item looks after is d.
#define OWN_DIGITS ((DIGITS + WORK_GROUP - 1) / WORK_GROUP)
#define FOR_EACH_DIGIT(j, d)                                                         \
  UNROLL for (uint j = 0, d = get_local_id(0); j < OWN_DIGITS; ++j, d += WORK_GROUP) \
    if (DIGITS % WORK_GROUP == 0 || d < DIGITS)

// A status word is one digit's count in one tile. The top bit alternates from pass to pass, which
// tells it from the word that the pass before left, so nothing is ever cleared.
#define EPOCH(pass) (~(pass) << 31)
#define IS_STALE (1U << 31)
#define IS_PREFIX (1U << 30)
#define COUNT_MASK (IS_PREFIX - 1)

// Keeps the compiler from undoing the packing of small numbers, which would cost registers.
INLINE uint packed(uint word) {
#if PATH_PTX
  asm volatile("mov.b32 %0, %0;" : "+r"(word));
#endif
  return word;
}

// A work-item keeps its keys' slots two to a word, and sets them in ascending order of k.
INLINE void set_slot(uint* slots, uint k, uint slot) {
  slots[k / 2] = packed(k % 2 == 0 ? slot : slots[k / 2] | slot << 16);
}

INLINE uint slot_of(const uint* slots, uint k) { return slots[k / 2] >> (k % 2 * 16) & 0xFFFF; }

// The place in the tile of this work-item's k-th key.
INLINE uint place_of(uint k) {
  const uint id = get_local_id(0);
  return id / LANES * LANES * ITEMS + id % LANES + k * LANES;
}

// The keys with digit `d` in all tiles before `tile`.
INLINE uint look_back(global const T* keys, global uint* status, uint tile, uint d, uint pass) {
  uint before = 0;
  uint spins = 0;
  for (int other = (int)tile - 1;;) {
    uint seen[LOOK_AHEAD];
    UNROLL for (int j = 0; j < LOOK_AHEAD; ++j) {
      seen[j] = j <= other ? observe(status + (other - j) * DIGITS + d) ^ EPOCH(pass) : IS_PREFIX;
    }
    UNROLL for (int j = 0; j < LOOK_AHEAD; ++j) {
      if ((seen[j] & IS_STALE) != 0) {
        break;
      }
      before += seen[j] & COUNT_MASK;
      if ((seen[j] & IS_PREFIX) != 0) {
        return before;
      }
      --other;
      spins = 0;
    }
    if ((seen[0] & IS_STALE) != 0 && ++spins > SPINS) {
#pragma unroll 1
      for (uint i = other * TILE; i < (other + 1) * TILE; ++i) {
        before += digit_of(pass == 0 ? encode(keys[i]) : keys[i], pass) == d;
      }
      --other;
      spins = 0;
    }
  }
}

// Sets `start` to the exclusive prefix sums of `total` over the digits.
#if PATH_PTX

INLINE void scan_digits(const uint* total, uint* start, local uint* scratch) {
  const uint d = get_local_id(0);
  uint through = total[0];
  UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
    const uint below = word_from_below(through, distance);
    through += d % WARP >= distance ? below : 0;
  }
  if (d % WARP == WARP - 1) {
    scratch[d / WARP] = through;
  }
  sync_group();
  FOR_EACH_OF(warp, DIGITS / WARP - 1) { through += warp < d / WARP ? scratch[warp] : 0; }
  start[0] = through - total[0];
}

#else

// Digits are summed in rows, which one more word for the sum keeps in different banks.
#define ROW 32

INLINE void scan_digits(const uint* total, uint* start, local uint* scratch) {
  FOR_EACH_DIGIT(j, d) { scratch[d + d / ROW] = total[j]; }
  sync_group();
  for (uint row = get_local_id(0); row < DIGITS / ROW; row += WORK_GROUP) {
    uint sum = 0;
    FOR_EACH_OF(i, ROW) {
      const uint count = scratch[row * (ROW + 1) + i];
      scratch[row * (ROW + 1) + i] = sum;
      sum += count;
    }
    scratch[row * (ROW + 1) + ROW] = sum;
  }
  sync_group();
  FOR_EACH_DIGIT(j, d) {
    start[j] = scratch[d + d / ROW];
    FOR_EACH_OF(row, DIGITS / ROW - 1) {
      start[j] += row < d / ROW ? scratch[row * (ROW + 1) + ROW] : 0;
    }
  }
}

#endif

// Whether this work-item's share of `words` ascends, without their `dropped` top bits.
INLINE bool ascends(local const uint* words, uint dropped) {
  local const uint* share = words + get_local_id(0) * ITEMS;
  uint last = get_local_id(0) > 0 ? share[-1] << dropped : 0;
  bool in_order = true;
  FOR_EACH_ITEM(k) {
    in_order &= last <= share[k] << dropped;
    last = share[k] << dropped;
  }
  return in_order;
}

// Whether this work-item's share of the ranked tile is in an order that the sort can keep. A tag is
// a key's digit and then its place. Bare keys need only ascend in the digits sorted so far.
INLINE bool is_stable(local const uint* words, uint valid, uint pass) {
  if (KEEPS_SLOTS) {
    return ascends(words, 0);
  }
  bool stable = pass == 0 || ascends(words, 8 * (PASSES - 1 - pass));
  for (uint i = valid + get_local_id(0); i < TILE; i += WORK_GROUP) {
    stable &= words[i] == UINT_MAX;
  }
  return stable;
}

// The lanes that can mark a counter at once, in its upper half.
#define MARKERS (LANES < 16 ? LANES : 16)

// Ranks the tile whatever the order of atomics: lanes find those with the same digit by marking its
// counter. It goes backwards, because the first ranking has left each counter at its run's end.
// Leaves each place's slot in `words` if slots are kept, and otherwise each slot's key.
INLINE void rank_by_marks(global const T* keys, uint valid, uint pass, local uint* ends,
                          local uint* words) {
  const uint lane = get_local_id(0) % LANES;
  const uint mark = 0x10000U << lane % MARKERS;
#pragma unroll 1
  for (uint step = ITEMS * LANES / MARKERS; step > 0; --step) {
    const uint in_team = (step - 1) * MARKERS + lane % MARKERS;
    const uint place = place_of(0) - lane + in_team;
    const bool acts = in_team % LANES == lane;
    const T key = place >= valid ? LARGEST : pass == 0 ? encode(keys[place]) : keys[place];
    local uint* end = ends + digit_of(key, pass);
    if (acts) {
      atomic_add(end, mark);
    }
    sync_group();
    const uint slot = (*end & 0xFFFF) - popcount(*end & -mark);
    sync_group();
    if (acts) {
      atomic_sub(end, mark + 1);
      words[KEEPS_SLOTS ? place : slot] = KEEPS_SLOTS ? slot : (uint)key;
    }
  }
}

// A cache pays for each store that covers part of a sector. So in each step a team looks at a
// window of LANES slots, and writes the sectors of SECTOR elements that start in the first STRIDE.
#define SECTOR (MOST_SECTOR < LANES ? MOST_SECTOR : 1)
#define STRIDE (LANES - SECTOR + 1)
#define STEPS ((STAGE + SECTOR - 1 + TEAMS * STRIDE - 1) / (TEAMS * STRIDE))

// The slot of a round that this work-item looks at. Those before the first wrap round.
INLINE uint slot_in_window(uint step) {
  const uint id = get_local_id(0);
  return id / LANES * STRIDE + id % LANES - (SECTOR - 1) + step * TEAMS * STRIDE;
}

// The first terms are constants in a whole tile, and decide all steps but the outer ones.
INLINE bool is_filled(uint step, uint filled) {
  return (step > 0 && TEAMS * STRIDE >= SECTOR && (step + 1) * TEAMS * STRIDE <= filled) ||
         slot_in_window(step) < filled;
}

INLINE bool is_in_own_sector(INDEX to) {
  return SECTOR == 1 || (uint)get_local_id(0) % LANES - (uint)to % SECTOR < STRIDE;
}

INLINE uint filled_in(uint round, uint valid) { return min(sub_sat(valid, round * STAGE), STAGE); }

// Writes a round's keys, and notes their digits, four to a word, for the values to follow.
INLINE void write_keys(local const T* staged, local const INDEX* shifts, uint round, uint valid,
                       uint pass, bool decodes, global T* keys_out, uint* digits) {
  FOR_EACH_OF(step, STEPS) {
    const uint i = slot_in_window(step);
    const bool filled = is_filled(step, filled_in(round, valid));
    const T key = staged[filled ? i : 0];
    const uint d = digit_of(key, pass);
    const uint k = round * STEPS + step;
    if (PAIRS) {
      digits[k / 4] = packed(digits[k / 4] | d << (k % 4 * 8));
    }
    const INDEX to = shifts[d] + (round * STAGE + i);
    if (filled && is_in_own_sector(to)) {
      keys_out[to] = decodes ? decode(key) : key;
    }
  }
}

INLINE void write_values(local const uint* words, local const INDEX* shifts, uint valid,
                         global uint* values_out, const uint* digits) {
  FOR_EACH_OF(k, ROUNDS * STEPS) {
    const uint i = k / STEPS * STAGE + slot_in_window(k % STEPS);
    const INDEX to = shifts[(digits[k / 4] >> (k % 4 * 8)) % DIGITS] + i;
    if (is_filled(k % STEPS, filled_in(k / STEPS, valid)) && is_in_own_sector(to)) {
      values_out[to] = words[i];
    }
  }
}

// Sets `shifts` to what turns a slot into an index of the output. `starts[d]` is where the
// portion's digit d goes, and the last tile works out the same for the next portion.
INLINE void place_runs(global const T* keys, global uint* status, global uint2* starts, uint tile,
                       uint pass, const uint* total, const uint* tile_start, local INDEX* shifts) {
  FOR_EACH_DIGIT(j, d) {
    const uint2 start = starts[d];
    const uint before = look_back(keys, status, tile, d, pass);
    publish(status + tile * DIGITS + d, EPOCH(pass) | IS_PREFIX | (before + total[j]));
    const ulong run = upsample(start.y, start.x) + before;
    shifts[d] = (INDEX)run - tile_start[j];
    if (tile == (uint)get_num_groups(0) - 1) {
      const ulong end = run + total[j];
      starts[PASSES * DIGITS + d] = (uint2)((uint)end, (uint)(end >> 32));
    }
  }
}

// Sorts `count` keys from index `first` on: one portion, small enough for a status word's 30 bits.
KERNEL onesweep(global const T* restrict keys_in, global T* restrict keys_out,
                global const uint* restrict values_in, global uint* restrict values_out,
                ulong first, uint count, uint pass, global uint2* starts, uint starts_at,
                global uint* status) {
  // It serves the scan of the digits first, then the tags, the keys and the values.
  local union {
    T keys[STAGE];
    uint words[STAGE * ROUNDS > 2 * DIGITS ? STAGE * ROUNDS : 2 * DIGITS];
  } staged __attribute__((aligned(16)));
  local uint next[TEAMS * DIGITS];
  local INDEX shifts[DIGITS];
  local uint one_digit;
  local uint unstable;
  local uint pass_again;

  const uint id = get_local_id(0);
  const uint tile = REVERSE ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0);
  const uint valid = min((uint)TILE, count - tile * TILE);
  local uint* team_next = next + id / LANES * DIGITS;
  keys_in += first;
  status += first / TILE * DIGITS;

  // Padding is the largest key and comes last, so it stays behind every valid key.
  T key[ITEMS];
  global const T* own_keys = keys_in + tile * TILE + place_of(0);
  if (valid == TILE) {
    FOR_EACH_ITEM(k) { key[k] = own_keys[k * LANES]; }
  } else {
    const T padding = pass == 0 ? decode(LARGEST) : LARGEST;
    FOR_EACH_ITEM(k) { key[k] = place_of(k) < valid ? own_keys[k * LANES] : padding; }
  }
  FOR_EACH_OF(i, DIGITS / LANES) { next[i * WORK_GROUP + id] = 0; }
  if (id == 0) {
    one_digit = 0;
    unstable = 0;
    pass_again = pass;
  }
  sync_group();
  if (pass == 0) {
    FOR_EACH_ITEM(k) { key[k] = encode(key[k]); }
  }
  FOR_EACH_ITEM(k) { atomic_inc(team_next + digit_of(key[k], pass)); }
  sync_group();

  uint total[OWN_DIGITS] = {0};
  uint tile_start[OWN_DIGITS];
  FOR_EACH_DIGIT(j, d) {
    FOR_EACH_OF(team, TEAMS) { total[j] += next[team * DIGITS + d]; }
    publish(status + tile * DIGITS + d, EPOCH(pass) | total[j]);
    if (total[j] == TILE) {
      one_digit = 1;
    }
  }
  scan_digits(total, tile_start, staged.words);
  FOR_EACH_DIGIT(j, d) {
    uint slot = tile_start[j];
    FOR_EACH_OF(team, TEAMS) {
      const uint in_team = next[team * DIGITS + d];
      next[team * DIGITS + d] = slot;
      slot += in_team;
    }
  }
  sync_group();

  // A tile with one digit is in order already, and its atomics would all wait for one another.
  const bool mixed = !one_digit;
  uint slots[(ITEMS + 1) / 2];
  if (mixed) {
    // The compiler cannot tell that this is `pass`, or it would keep every digit in a register.
    const uint same_pass = pass_again;
    FOR_EACH_ITEM(k) {
      const uint d = digit_of(key[k], same_pass);
      const uint slot = atomic_inc(team_next + d);
      staged.words[slot] = KEEPS_SLOTS ? (d << 16) + place_of(k) : (uint)key[k];
      if (KEEPS_SLOTS) {
        set_slot(slots, k, slot);
      }
    }
  } else if (KEEPS_SLOTS) {
    FOR_EACH_ITEM(k) { set_slot(slots, k, place_of(k)); }
  } else {
    FOR_EACH_ITEM(k) { staged.keys[place_of(k)] = key[k]; }
  }
  sync_group();
  if (mixed && !is_stable(staged.words, valid, pass)) {
    atomic_or(&unstable, 1);
  }
  // The later a tile looks back, the less it waits, so that is its last step before writing.
  if (!KEEPS_SLOTS) {
    place_runs(keys_in, status, starts + starts_at, tile, pass, total, tile_start, shifts);
  }
  sync_group();
  if (unstable) {
    rank_by_marks(keys_in + tile * TILE, valid, pass, team_next, staged.words);
    if (KEEPS_SLOTS) {
      FOR_EACH_ITEM(k) { set_slot(slots, k, staged.words[place_of(k)]); }
    }
    sync_group();
  }

  uint value[ITEMS];
  uint digits[(ROUNDS * STEPS + 3) / 4] = {0};
  const bool decodes = (SIGNED || FLOATING) && pass == PASSES - 1;
  FOR_EACH_OF(round, ROUNDS) {
    if (round > 0) {
      sync_group();
    }
    if (KEEPS_SLOTS) {
      FOR_EACH_OF(i, (ITEMS + 1) / 2) { slots[i] = packed(slots[i]); }
      FOR_EACH_ITEM(k) {
        const uint slot = slot_of(slots, k) - round * STAGE;
        if (ROUNDS == 1 || slot < STAGE) {
          staged.keys[slot] = key[k];
        }
      }
    }
    // The values take over the keys' registers.
    if (PAIRS && round == ROUNDS - 1) {
      global const uint* own_values = values_in + first + tile * TILE + place_of(0);
      if (valid == TILE) {
        FOR_EACH_ITEM(k) { value[k] = own_values[k * LANES]; }
      } else {
        FOR_EACH_ITEM(k) { value[k] = place_of(k) < valid ? own_values[k * LANES] : 0; }
      }
    }
    if (KEEPS_SLOTS && round == 0) {
      place_runs(keys_in, status, starts + starts_at, tile, pass, total, tile_start, shifts);
    }
    if (KEEPS_SLOTS) {
      sync_group();
    }
    // A constant `valid` lets the compiler drop the bounds checks.
    if (valid == TILE && !decodes) {
      write_keys(staged.keys, shifts, round, TILE, pass, false, keys_out, digits);
    } else {
      write_keys(staged.keys, shifts, round, valid, pass, decodes, keys_out, digits);
    }
  }

  if (PAIRS) {
    sync_group();
    FOR_EACH_OF(i, (ITEMS + 1) / 2) { slots[i] = packed(slots[i]); }
    FOR_EACH_ITEM(k) { staged.words[slot_of(slots, k)] = value[k]; }
    sync_group();
    if (valid == TILE) {
      write_values(staged.words, shifts, TILE, values_out, digits);
    } else {
      write_values(staged.words, shifts, valid, values_out, digits);
    }
  }
}
