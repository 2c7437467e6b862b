// Single-pass prefix sum on NVIDIA. A tile stays in registers: each warp scans ITEMS coalesced rows
// of vectors by shuffles, and warp 0 looks back 32 tiles at a time. Traffic: n reads and n writes.

#include "scan_status.cl"
#include "warp.cl"

#define WARPS (WORK_GROUP / WARP)
#define TILE (WORK_GROUP * ITEMS * WIDTH)

INLINE T warp_inclusive_sum(T value, uint lane) {
  UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
    const T below = value_from_below(value, distance);
    if (lane >= distance) {
      value += below;
    }
  }
  return value;
}

INLINE T warp_sum(T value, uint lane) {
  return value_of_lane(warp_inclusive_sum(value, lane), WARP - 1);
}

INLINE T look_back(global const T* x, global status_word* status, uint tile, uint epoch,
                   uint lane) {
  T before = 0;
  for (int nearest = (int)tile - 1;; nearest -= WARP) {
    const int other = nearest - (int)lane;
    T value = 0;
    uint kind = other < 0 ? PREFIX : SILENT;
    uint prefixes;
    uint needed;  // The lanes up to the nearest prefix.
    for (uint spins = 0;; ++spins) {
      if (kind == SILENT) {
        kind = inspect(status, other, epoch, &value);
      }
      prefixes = ballot(kind == PREFIX);
      needed = prefixes ^ (prefixes - 1);
      const uint silent = ballot(kind == SILENT) & needed;
      if (silent == 0) {
        break;
      }
      if (spins >= SPINS) {
        const uint late = 31 - clz(silent);
        T sum = 0;
        for (uint i = lane; i < TILE; i += WARP) {
          sum += x[(ulong)(nearest - late) * TILE + i];
        }
        sum = warp_sum(sum, lane);
        if (lane == late) {
          value = sum;
          kind = OWN_SUM;
        }
      }
    }
    before += warp_sum((needed >> lane & 1) != 0 ? value : 0, lane);
    if (prefixes != 0) {
      return before;
    }
  }
}

KERNEL scan(ulong n, global const T* restrict x, global T* restrict y, global status_word* status,
            uint epoch) {
  local T warp_sums[WARPS];
  local T warp_starts[WARPS];
  const uint lane = get_local_id(0) % WARP;
  const uint warp = get_local_id(0) / WARP;
  const uint tile = tile_of(get_group_id(0), get_num_groups(0));
  const ulong first = (ulong)tile * TILE + (warp * WARP * ITEMS + lane) * WIDTH;
  const bool whole = (tile + 1UL) * TILE <= n;

  vector_parts row[ITEMS];
  if (whole) {
    FOR_EACH_ITEM(k) { row[k].whole = LOAD(x + first, k * WARP); }
  } else {
    FOR_EACH_ITEM(k) {
      UNROLL for (uint w = 0; w < WIDTH; ++w) {
        const ulong i = first + k * WARP * WIDTH + w;
        row[k].part[w] = i < n ? x[i] : 0;
      }
    }
  }

  T own = 0;
  FOR_EACH_ITEM(k) {
    UNROLL for (uint w = 0; w < WIDTH; ++w) { own += row[k].part[w]; }
  }
  own = warp_inclusive_sum(own, lane);
  if (lane == WARP - 1) {
    warp_sums[warp] = own;
  }
  sync_group();

  if (warp == 0) {
    const T through = warp_inclusive_sum(lane < WARPS ? warp_sums[lane] : 0, lane);
    if (lane == WARP - 1) {
      announce(status, tile, epoch, OWN_SUM, through);
    }
    const T before = look_back(x, status, tile, epoch, lane);
    if (lane == WARP - 1) {
      announce(status, tile, epoch, PREFIX, before + through);
    }
    const T below = value_from_below(through, 1);
    if (lane < WARPS) {
      warp_starts[lane] = lane == 0 ? before : before + below;
    }
  }

  // The other warps do this during the look-back.
  T rows_before = 0;
  FOR_EACH_ITEM(k) {
    T sum = 0;
    UNROLL for (uint w = 0; w < WIDTH; ++w) { sum += row[k].part[w]; }
    const T through = warp_inclusive_sum(sum, lane);
    const T below = value_from_below(through, 1);
    T running = lane == 0 ? rows_before : rows_before + below;
    UNROLL for (uint w = 0; w < WIDTH; ++w) {
      const T next = running + row[k].part[w];
      row[k].part[w] = EXCLUSIVE ? running : next;
      running = next;
    }
    rows_before += value_of_lane(through, WARP - 1);
  }
  sync_group();

  const T start = warp_starts[warp];
  if (whole) {
    FOR_EACH_ITEM(k) { STORE(y + first, k * WARP, row[k].whole + start); }
  } else {
    FOR_EACH_ITEM(k) {
      UNROLL for (uint w = 0; w < WIDTH; ++w) {
        const ulong i = first + k * WARP * WIDTH + w;
        if (i < n) {
          y[i] = row[k].part[w] + start;
        }
      }
    }
  }
}
