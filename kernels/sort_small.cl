// Sorts up to SLOTS keys, a power of two, in one work-group and one launch: a bitonic network in
// local memory. Ties go by original position, which makes it stable. Traffic: n reads, n writes.

#include "sort_keys.cl"

KERNEL sort_small(uint n, global T* keys, global uint* values) {
  local T key[SLOTS];
  local ushort origin[PAIRS ? SLOTS : 1];
  local uint value[PAIRS ? SLOTS : 1];

  for (uint i = get_local_id(0); i < SLOTS; i += WORK_GROUP) {
    key[i] = i < n ? encode(keys[i]) : LARGEST;
    if (PAIRS) {
      origin[i] = i;
      value[i] = i < n ? values[i] : 0;
    }
  }
  for (uint run = 2; run <= SLOTS; run *= 2) {
    for (uint distance = run / 2; distance > 0; distance /= 2) {
      sync_group();
      for (uint pair = get_local_id(0); pair < SLOTS / 2; pair += WORK_GROUP) {
        const uint low = 2 * pair - (pair & (distance - 1));
        const uint high = low + distance;
        const T a = key[low];
        const T b = key[high];
        const bool falls = a > b || (PAIRS && a == b && origin[low] > origin[high]);
        if (falls == ((low & run) == 0)) {
          key[low] = b;
          key[high] = a;
          if (PAIRS) {
            const ushort moved = origin[low];
            origin[low] = origin[high];
            origin[high] = moved;
          }
        }
      }
    }
  }
  sync_group();
  for (uint i = get_local_id(0); i < n; i += WORK_GROUP) {
    keys[i] = decode(key[i]);
    if (PAIRS) {
      values[i] = value[origin[i]];
    }
  }
}
