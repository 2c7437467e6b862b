// Single-pass prefix sum for any GPU. A tile stays in registers, as ITEMS coalesced vectors a
// work-item. Only the vectors' sums pass through local memory, where each work-item scans ITEMS
// neighbours; an odd ITEMS avoids bank conflicts. The group looks back WINDOW tiles at a time.
// Traffic: n reads and n writes. It needs only barriers and 32-bit atomics.

#include "scan_status.cl"

#define TILE (WORK_GROUP * ITEMS * WIDTH)
#define WINDOW (WORK_GROUP < 16 ? WORK_GROUP : 16)
// The work-items' sums are scanned in rows, which one spare word keeps in different banks.
#define ROW (WORK_GROUP < 16 ? WORK_GROUP : 16)
#define ROWS (WORK_GROUP / ROW)

// `scan_group` returns the sum of `own` over the work-items of lower `rank`, and sets `*total` to
// that over all.
#if SUB_GROUPS
// OpenCL does not say which work-items a sub-group has, only that all but the last are full.
INLINE uint rank(void) {
  return get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id();
}

INLINE T scan_group(T own, local T (*rows)[ROW + 1], T* total) {
  const uint sub_group = get_sub_group_id();
  const T within = sub_group_scan_exclusive_add(own);
  if (get_sub_group_local_id() == get_sub_group_size() - 1) {
    rows[sub_group / ROW][sub_group % ROW] = within + own;
  }
  sync_group();
  T before = 0;
  *total = 0;
  for (uint other = 0; other < get_num_sub_groups(); ++other) {
    before = other == sub_group ? *total : before;
    *total += rows[other / ROW][other % ROW];
  }
  return before + within;
}
#else
INLINE uint rank(void) { return get_local_id(0); }

INLINE T scan_group(T own, local T (*rows)[ROW + 1], T* total) {
  const uint id = get_local_id(0);
  rows[id / ROW][id % ROW] = own;
  sync_group();
  if (id < ROWS) {
    T running = 0;
    FOR_EACH_OF(i, ROW) {
      const T next = running + rows[id][i];
      rows[id][i] = running;
      running = next;
    }
    rows[id][ROW] = running;
  }
  sync_group();
  T before = 0;
  *total = 0;
  FOR_EACH_OF(row, ROWS) {
    before = row == id / ROW ? *total : before;
    *total += rows[row][ROW];
  }
  return before + rows[id / ROW][id % ROW];
}
#endif

// Returns the sum of everything before `tile`. `*prefix_at` starts as UINT_MAX, and becomes the
// distance to the nearest tile that knows its prefix.
INLINE T look_back(global const T* x, global status_word* status, uint tile, uint epoch,
                   local T* window, local uint* prefix_at) {
  const uint id = get_local_id(0);
  T before = 0;
  uint nearest = UINT_MAX;
  for (uint passed = 0; nearest == UINT_MAX; passed += WINDOW) {
    if (id < WINDOW) {
      T value = 0;
      const uint distance = passed + id;
      if (distance >= tile || await_tile(x, TILE, status, tile - 1 - distance, epoch, &value)) {
        atomic_min(prefix_at, distance);
      }
      window[id] = value;
    }
    sync_group();
    nearest = *prefix_at;
    FOR_EACH_OF(i, WINDOW) { before += passed + i <= nearest ? window[i] : 0; }
    sync_group();
  }
  return before;
}

KERNEL scan(ulong n, global const T* restrict x, global T* restrict y, global status_word* status,
            uint epoch) {
  local T sums[WORK_GROUP * ITEMS];
  local T rows[ROWS][ROW + 1];
  local T window[WINDOW];
  local uint prefix_at;
  const uint id = get_local_id(0);
  const uint tile = tile_of(get_group_id(0), get_num_groups(0));
  const ulong first = (ulong)tile * TILE + id * WIDTH;
  const uint left = first < n ? min(n - first, (ulong)TILE) : 0;
  const bool whole = (tile + 1UL) * TILE <= n;

  vector_parts held[ITEMS];
  if (whole) {
    FOR_EACH_ITEM(k) { held[k].whole = LOAD(x + first, k * WORK_GROUP); }
  } else {
    FOR_EACH_ITEM(k) {
      FOR_EACH_OF(w, WIDTH) {
        const uint i = k * WORK_GROUP * WIDTH + w;
        held[k].part[w] = i < left ? x[first + i] : 0;
      }
    }
  }
  FOR_EACH_ITEM(k) {
    T running = 0;
    FOR_EACH_OF(w, WIDTH) {
      const T next = running + held[k].part[w];
      held[k].part[w] = EXCLUSIVE ? running : next;
      running = next;
    }
    sums[k * WORK_GROUP + id] = running;
  }
  if (id == 0) {
    prefix_at = UINT_MAX;
  }
  sync_group();

  T own = 0;
  FOR_EACH_ITEM(k) { own += sums[rank() * ITEMS + k]; }
  T total;
  T running = scan_group(own, rows, &total);
  if (id == 0) {
    announce(status, tile, epoch, OWN_SUM, total);
  }
  FOR_EACH_ITEM(k) {
    const T next = running + sums[rank() * ITEMS + k];
    sums[rank() * ITEMS + k] = running;
    running = next;
  }
  const T before = look_back(x, status, tile, epoch, window, &prefix_at);
  if (id == 0) {
    announce(status, tile, epoch, PREFIX, before + total);
  }

  if (whole) {
    FOR_EACH_ITEM(k) {
      STORE(y + first, k * WORK_GROUP, held[k].whole + (before + sums[k * WORK_GROUP + id]));
    }
  } else {
    FOR_EACH_ITEM(k) {
      FOR_EACH_OF(w, WIDTH) {
        const uint i = k * WORK_GROUP * WIDTH + w;
        if (i < left) {
          y[first + i] = held[k].part[w] + (before + sums[k * WORK_GROUP + id]);
        }
      }
    }
  }
}
