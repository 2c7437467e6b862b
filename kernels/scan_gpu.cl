// Single-pass prefix sum for any GPU. A tile passes through local memory, where each work-item
// scans ITEMS neighbours; an odd ITEMS avoids bank conflicts. Traffic: n reads and n writes.

#include "scan_status.cl"

#define TILE (WORK_GROUP * ITEMS)

KERNEL scan(ulong n, global const T* restrict x, global T* restrict y, global status_word* status,
            uint epoch) {
  local T staged[TILE];
  local T through[WORK_GROUP];
  local T before_tile;
  const uint id = get_local_id(0);
  const uint tile = tile_of(get_group_id(0), get_num_groups(0));
  const ulong first = (ulong)tile * TILE;

  FOR_EACH_ITEM(k) {
    const uint i = k * WORK_GROUP + id;
    staged[i] = first + i < n ? x[first + i] : 0;
  }
  sync_group();

  T sum = 0;
  FOR_EACH_ITEM(k) { sum += staged[id * ITEMS + k]; }
  through[id] = sum;
  for (uint distance = 1; distance < WORK_GROUP; distance *= 2) {
    sync_group();
    const T below = id >= distance ? through[id - distance] : 0;
    sync_group();
    through[id] += below;
  }
  if (id == WORK_GROUP - 1) {
    before_tile = chain_tile(x, TILE, status, tile, epoch, through[id]);
  }
  sync_group();

  T running = id == 0 ? before_tile : before_tile + through[id - 1];
  FOR_EACH_ITEM(k) {
    const T next = running + staged[id * ITEMS + k];
    staged[id * ITEMS + k] = EXCLUSIVE ? running : next;
    running = next;
  }
  sync_group();

  FOR_EACH_ITEM(k) {
    const uint i = k * WORK_GROUP + id;
    if (first + i < n) {
      y[first + i] = staged[i];
    }
  }
}
