// One 8-bit pass of Onesweep (Adinets and Merrill, 2022). A group counts its tile's digits and
// publishes the counts, orders the tile stably in local memory, learns from its predecessors where
// each digit's run goes, and writes the runs. Traffic: n reads and n writes, and 1 KiB a tile.
//
// The tile is dealt to teams of LANES work-items: warps on the PTX path, where WORK_GROUP is at
// least DIGITS. The portable path assumes only barriers and 32-bit atomics. Neither assumes that
// other groups progress: after SPINS tries, a silent predecessor's digits are counted again.

#include "between_groups.cl"
#include "sort_keys.cl"
#include "warp.cl"

#define LANES (WORK_GROUP < 32 ? WORK_GROUP : 32)
#define TEAMS (WORK_GROUP / LANES)
#define TILE (WORK_GROUP * ITEMS)
#define FOR_EACH_DIGIT(d) for (uint d = get_local_id(0); d < DIGITS; d += WORK_GROUP)

// A status word is one digit's count in one tile. The top bit alternates from pass to pass, which
// tells it from the word that the pass before left, so nothing is ever cleared.
#define EPOCH(pass) (~(pass) << 31)
#define IS_STALE (1U << 31)
#define IS_PREFIX (1U << 30)
#define COUNT_MASK (IS_PREFIX - 1)

// Keeps the compiler from undoing the packing of small numbers, which would cost registers.
INLINE uint packed(uint word) {
#if PATH_PTX && PAIRS
  asm("mov.b32 %0, %0;" : "+r"(word));
#endif
  return word;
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

#if PATH_PTX

// Writes the exclusive prefix sums of `totals` to `starts`.
INLINE void scan_digits(local const uint* totals, local uint* starts, local uint* partial) {
  const uint d = get_local_id(0);
  uint through = d < DIGITS ? totals[d] : 0;
  const uint own = through;
  UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
    const uint below = word_from_below(through, distance);
    through += d % WARP >= distance ? below : 0;
  }
  if (d < DIGITS && d % WARP == WARP - 1) {
    partial[d / WARP] = through;
  }
  sync_group();
  if (d < DIGITS) {
    UNROLL for (uint warp = 0; warp + 1 < DIGITS / WARP; ++warp) {
      through += warp < d / WARP ? partial[warp] : 0;
    }
    starts[d] = through - own;
  }
}

// The lanes whose `digit` equals this lane's.
INLINE uint lanes_like(uint digit) {
  uint alike = ~0U;
  UNROLL for (uint bit = 1; bit < DIGITS; bit *= 2) {
    uint agree;
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1;"
        " @!p not.b32 %0, %0; }"
        : "=r"(agree)
        : "r"(digit & bit));
    alike &= agree;
  }
  return alike;
}

// Gives each lane the next free slot of its digit, in lane order.
INLINE uint claim_slot(local uint* next, local uint* marks, uint digit, uint lane) {
  const uint alike = lanes_like(digit);
  const uint slot = next[digit] + popcount(alike & ((1U << lane) - 1));
  sync_warp();
  if ((alike & (~1U << lane)) == 0) {
    next[digit] = slot + 1;
  }
  sync_warp();
  return slot;
}

#else

INLINE void scan_digits(local const uint* totals, local uint* starts, local uint* partial) {
  const uint row_size = 16;
  sync_group();
  for (uint row = get_local_id(0); row < DIGITS / row_size; row += WORK_GROUP) {
    uint sum = 0;
    for (uint d = row * row_size; d < (row + 1) * row_size; ++d) {
      starts[d] = sum;
      sum += totals[d];
    }
    partial[row] = sum;
  }
  sync_group();
  FOR_EACH_DIGIT(d) {
    for (uint row = 0; row < d / row_size; ++row) {
      starts[d] += partial[row];
    }
  }
}

// Lanes find those with the same digit by marking it. `marks` is zero before and after.
INLINE uint claim_slot(local uint* next, local uint* marks, uint digit, uint lane) {
  atomic_or(marks + digit, 1U << lane);
  sync_group();
  const uint alike = marks[digit];
  const uint slot = next[digit] + popcount(alike & ((1U << lane) - 1));
  sync_group();
  if (alike >> lane == 1) {
    next[digit] = slot + 1;
    marks[digit] = 0;
  }
  sync_group();
  return slot;
}

#endif

#define MARKS (!PATH_PTX)

// Writes the staged keys, and notes their digits, four to a word, for the values to follow.
INLINE void write_keys(local const T* staged, local const INDEX* shifts, uint valid, uint pass,
                       bool decodes, global T* keys_out, uint* digits) {
  FOR_EACH_ITEM(k) {
    const uint i = k * WORK_GROUP + get_local_id(0);
    const uint d = digit_of(staged[i], pass);
    digits[k / 4] = packed(digits[k / 4] | d << (k % 4 * 8));
    if (valid == TILE || i < valid) {
      keys_out[shifts[d] + i] = decodes ? decode(staged[i]) : staged[i];
    }
  }
}

INLINE void write_values(local const uint* staged, local const INDEX* shifts, uint valid,
                         global uint* values_out, const uint* digits) {
  FOR_EACH_ITEM(k) {
    const uint i = k * WORK_GROUP + get_local_id(0);
    if (valid == TILE || i < valid) {
      values_out[shifts[(digits[k / 4] >> (k % 4 * 8)) % DIGITS] + i] = staged[i];
    }
  }
}

// Sorts `count` keys from index `first` on: one portion, small enough for a status word's 30 bits.
// `starts[starts_at + d]` is where the portion's digit d goes. The last tile works out the same for
// the next portion.
KERNEL onesweep(global const T* restrict keys_in, global T* restrict keys_out,
                global const uint* restrict values_in, global uint* restrict values_out,
                ulong first, uint count, uint pass, global uint2* starts, uint starts_at,
                global uint* status) {
  local T staged[TILE];
  local uint next[TEAMS * DIGITS];
  local uint marks[MARKS ? TEAMS * DIGITS : 1];
  local uint totals[DIGITS];
  local uint tile_starts[DIGITS];
  local INDEX shifts[DIGITS];
  local uint partial[16];

  const uint id = get_local_id(0);
  const uint lane = id % LANES;
  const uint team = id / LANES;
  const uint tiles = get_num_groups(0);
  const uint tile = REVERSE ? tiles - 1 - get_group_id(0) : get_group_id(0);
  const uint valid = min((uint)TILE, count - tile * TILE);
  const uint own = team * LANES * ITEMS + lane;
  local uint* team_next = next + team * DIGITS;
  keys_in += first;
  status += first / TILE * DIGITS;

  // Padding is the largest key and comes last, so it stays behind every valid key.
  T key[ITEMS];
  global const T* own_keys = keys_in + tile * TILE + own;
  if (valid == TILE) {
    FOR_EACH_ITEM(k) { key[k] = own_keys[k * LANES]; }
  } else {
    const T padding = pass == 0 ? decode(~(T)0) : ~(T)0;
    FOR_EACH_ITEM(k) { key[k] = own + k * LANES < valid ? own_keys[k * LANES] : padding; }
  }
  for (uint i = id; i < TEAMS * DIGITS; i += WORK_GROUP) {
    next[i] = 0;
    if (MARKS) {
      marks[i] = 0;
    }
  }
  sync_group();
  if (pass == 0) {
    FOR_EACH_ITEM(k) { key[k] = encode(key[k]); }
  }
  FOR_EACH_ITEM(k) { atomic_inc(team_next + digit_of(key[k], pass)); }
  sync_group();

  FOR_EACH_DIGIT(d) {
    uint total = 0;
    UNROLL for (uint t = 0; t < TEAMS; ++t) { total += next[t * DIGITS + d]; }
    totals[d] = total;
    publish(status + tile * DIGITS + d, EPOCH(pass) | total);
  }
  scan_digits(totals, tile_starts, partial);
  FOR_EACH_DIGIT(d) {
    uint slot = tile_starts[d];
    UNROLL for (uint t = 0; t < TEAMS; ++t) {
      const uint in_team = next[t * DIGITS + d];
      next[t * DIGITS + d] = slot;
      slot += in_team;
    }
  }
  sync_group();

  uint slots[(ITEMS + 1) / 2] = {0};
  if (!PAIRS && pass == 0 && valid == TILE) {
    // Bare keys have no earlier order to keep.
    FOR_EACH_ITEM(k) { staged[atomic_inc(team_next + digit_of(key[k], 0))] = key[k]; }
  } else {
    FOR_EACH_ITEM(k) {
      const uint slot = claim_slot(team_next, marks + (MARKS ? team * DIGITS : 0),
                                   digit_of(key[k], pass), lane);
      staged[slot] = key[k];
      slots[k / 2] = packed(slots[k / 2] | slot << (k % 2 * 16));
    }
  }

#if PAIRS
  uint value[ITEMS];
  global const uint* own_values = values_in + first + tile * TILE + own;
  if (valid == TILE) {
    FOR_EACH_ITEM(k) { value[k] = own_values[k * LANES]; }
  } else {
    FOR_EACH_ITEM(k) { value[k] = own + k * LANES < valid ? own_values[k * LANES] : 0; }
  }
#endif

  FOR_EACH_DIGIT(d) {
    const uint2 start = starts[starts_at + d];
    const uint before = look_back(keys_in, status, tile, d, pass);
    publish(status + tile * DIGITS + d, EPOCH(pass) | IS_PREFIX | (before + totals[d]));
    const ulong run = upsample(start.y, start.x) + before;
    shifts[d] = (INDEX)run - tile_starts[d];
    if (tile == tiles - 1) {
      const ulong end = run + totals[d];
      starts[starts_at + PASSES * DIGITS + d] = (uint2)((uint)end, (uint)(end >> 32));
    }
  }
  sync_group();

  // A constant `valid` lets the compiler drop the bounds checks.
  uint digits[(ITEMS + 3) / 4] = {0};
  const bool decodes = (SIGNED || FLOATING) && pass == PASSES - 1;
  if (valid == TILE && !decodes) {
    write_keys(staged, shifts, TILE, pass, false, keys_out, digits);
  } else {
    write_keys(staged, shifts, valid, pass, decodes, keys_out, digits);
  }

#if PAIRS
  local uint* staged_values = (local uint*)staged;
  sync_group();
  FOR_EACH_ITEM(k) { staged_values[(slots[k / 2] >> (k % 2 * 16)) & 0xFFFF] = value[k]; }
  sync_group();
  if (valid == TILE) {
    write_values(staged_values, shifts, TILE, values_out, digits);
  } else {
    write_values(staged_values, shifts, valid, values_out, digits);
  }
#endif
}
