// The loops of an element-wise kernel. Each work-group takes one tile of WORK_GROUP x ITEMS
// vectors: coalesced on a GPU, and one contiguous run on a CPU. A whole tile needs no bounds
// checks, so its loads can all be in flight at once. The last tile, if partial, goes by elements.

#include "common.cl"

#define TILE ((ulong)WORK_GROUP * ITEMS * WIDTH)
#define TILE_IS_WHOLE(n) ((get_group_id(0) + 1) * TILE <= (n))
// This work-item's k-th vector.
#define VECTOR_INDEX(k) (get_group_id(0) * (TILE / WIDTH) + get_local_id(0) + (k)*WORK_GROUP)
#define FOR_EACH_LEFTOVER(i, n) \
  for (ulong i = get_group_id(0) * TILE + get_local_id(0); i < (n); i += WORK_GROUP)
