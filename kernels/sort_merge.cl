// A stable merge sort, for inputs so small that a GPU's time is all latency. `sort_runs` sorts each
// group's WORK_GROUP keys in local memory, and each launch of `merge_runs` merges several runs into
// one. Both merge by rank: a key's place is the sum, over the runs, of the keys that go before it,
// which a search finds. Of two equal keys, that of the earlier run goes first.
// Traffic: n reads and n writes a launch, and the searches' reads, which the cache serves.
// It assumes only barriers.

#include "sort_keys.cl"

#define LOCAL_WAYS 4

// The place of this work-item's key once every LOCAL_WAYS runs are merged. Its binary searches of
// the other runs advance together. `run` is a power of two.
INLINE uint place_in_group(local const T* keys, uint run, T key) {
  const uint id = get_local_id(0);
  const uint own = id / run % LOCAL_WAYS;
  const uint first = (id / run - own) * run;
  uint place = id - own * run;
  FOR_EACH_OF(other, LOCAL_WAYS - 1) {
    if ((other + 1) * run < WORK_GROUP) {
      const bool earlier = other < own;
      local const T* searched = keys + first + (earlier ? other : other + 1) * run;
      const T bound = earlier ? key : key - 1;
      uint before = 0;
      UNROLL for (uint step = run / 2; step > 0; step /= 2) {
        before += searched[before + step - 1] <= bound ? step : 0;
      }
      before += searched[before] <= bound;
      place += earlier || key > 0 ? before : 0;
    }
  }
  return place;
}

// The output may be the input. WORK_GROUP is a power of two.
KERNEL sort_runs(uint n, global const T* keys_in, global T* keys_out, global const uint* values_in,
                 global uint* values_out) {
  local T keys[2][WORK_GROUP];
  local uint values[2][PAIRS ? WORK_GROUP : 1];
  const uint id = get_local_id(0);
  const uint i = get_global_id(0);

  // Padding is the largest key and comes last, so it stays behind every valid key.
  keys[0][id] = i < n ? encode(keys_in[i]) : LARGEST;
  if (PAIRS) {
    values[0][id] = i < n ? values_in[i] : 0;
  }
  sync_group();
  uint side = 0;
  UNROLL for (uint run = 1; run < WORK_GROUP; run *= LOCAL_WAYS) {
    const T key = keys[side][id];
    const uint place = place_in_group(keys[side], run, key);
    keys[1 - side][place] = key;
    if (PAIRS) {
      values[1 - side][place] = values[side][id];
    }
    side = 1 - side;
    sync_group();
  }
  if (i < n) {
    keys_out[i] = n <= WORK_GROUP ? decode(keys[side][id]) : keys[side][id];
    if (PAIRS) {
      values_out[i] = values[side][id];
    }
  }
}

// How many of `count` sorted keys are at most `bound`. Each step cuts the range into FAN_OUT parts,
// with loads that wait for memory together. A probe beyond the end sees the last key again.
INLINE uint count_up_to(global const T* keys, uint count, T bound) {
  uint part = 1;
  while (part * FAN_OUT <= count) {
    part *= FAN_OUT;
  }
  uint found = 0;
  for (; part > 0; part /= FAN_OUT) {
    uint passed = 0;
    UNROLL for (uint cut = 1; cut < FAN_OUT; ++cut) {
      passed += keys[min(found + cut * part, count) - 1] <= bound;
    }
    found += passed * part;
  }
  return min(found, count);
}

// Merges every `ways` runs of length `run`. A key has a work-item for each of the other runs.
KERNEL merge_runs(uint n, global const T* restrict keys_in, global T* restrict keys_out,
                  global const uint* restrict values_in, global uint* restrict values_out, uint run,
                  uint ways) {
  local uint counts[WORK_GROUP];
  const uint id = get_local_id(0);
  const uint group_keys = WORK_GROUP / (ways - 1);
  const uint other = id / group_keys;
  const uint i = get_group_id(0) * group_keys + id % group_keys;
  const bool searches = i < n && other < ways - 1;
  const bool writes = i < n && other == 0;
  const T key = searches ? keys_in[i] : 0;
  const uint value = PAIRS && writes ? values_in[i] : 0;

  const uint own = i / run % ways;
  const bool earlier = other < own;
  const uint start = (i / run - own + (earlier ? other : other + 1)) * run;
  counts[id] = searches && start < n && (earlier || key > 0)
                   ? count_up_to(keys_in + start, min(run, n - start), earlier ? key : key - 1)
                   : 0;
  sync_group();
  if (writes) {
    uint place = i - own * run;
    for (uint way = 0; way < ways - 1; ++way) {
      place += counts[way * group_keys + id];
    }
    keys_out[place] = n <= run * ways ? decode(key) : key;
    if (PAIRS) {
      values_out[place] = value;
    }
  }
}
