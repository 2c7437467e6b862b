// The end of a reduction. Each group combines its work-items' values and publishes the result;
// whichever finishes last combines those, in a fixed order. It may wait for results that are on
// their way to memory, but never for a group that has work left.
// Where groups cannot order their writes, a second launch, `finish_reduce`, combines the results.
// The includer defines IDENTITY and COMBINE for T, and under SUB_GROUPS also COMBINE_SUB_GROUP.
// WORK_GROUP is a power of two.

#include "between_groups.cl"
#include "warp.cl"

#define WORDS (sizeof(T) / 4)

typedef union {
  T value;
  uint word[WORDS];
} partial;

// Work-item 0 gets the result.
#if PATH_PTX
INLINE T reduce_lanes(T value, uint lane, uint lanes) {
  UNROLL for (uint distance = WARP / 2; distance > 0; distance /= 2) {
    if (distance < lanes) {
      const T other = value_of_lane(value, lane ^ distance);
      value = COMBINE(value, other);
    }
  }
  return value;
}

INLINE T reduce_group(T value, local T* exchange) {
  const uint lane = get_local_id(0) % WARP;
  value = reduce_lanes(value, lane, WARP);
  if (lane == 0) {
    exchange[get_local_id(0) / WARP] = value;
  }
  sync_group();
  return reduce_lanes(exchange[lane % (WORK_GROUP / WARP)], lane, WORK_GROUP / WARP);
}
#elif SUB_GROUPS
INLINE T reduce_group(T value, local T* exchange) {
  const uint lane = get_sub_group_local_id();
  value = COMBINE_SUB_GROUP(value);
  if (lane == 0) {
    exchange[get_sub_group_id()] = value;
  }
  sync_group();
  T total = IDENTITY;
  for (uint other = lane; other < get_num_sub_groups(); other += get_sub_group_size()) {
    total = COMBINE(total, exchange[other]);
  }
  return COMBINE_SUB_GROUP(total);
}
#else
INLINE T reduce_group(T value, local T* exchange) {
  const uint id = get_local_id(0);
  exchange[id] = value;
  for (uint active = WORK_GROUP / 2; active > 0; active /= 2) {
    sync_group();
    if (id < active) {
      exchange[id] = COMBINE(exchange[id], exchange[id + active]);
    }
  }
  return exchange[id];
}
#endif

// Work-item 0 gets the result.
INLINE T reduce_partials(global ulong* partials, uint groups, local T* exchange) {
  T total;
  // One test for all the slots lets their loads be in flight together.
  bool complete;
  do {
    total = IDENTITY;
    complete = true;
    for (uint group = get_local_id(0); group < groups; group += WORK_GROUP) {
      partial other;
      UNROLL for (uint w = 0; w < WORDS; ++w) {
        other.word[w] = collect(partials + group * WORDS + w, &complete);
      }
      total = COMBINE(total, other.value);
    }
  } while (!complete);
  for (uint group = get_local_id(0); group < groups; group += WORK_GROUP) {
    UNROLL for (uint w = 0; w < WORDS; ++w) { vacate(partials + group * WORDS + w); }
  }
  return reduce_group(total, exchange);
}

// `shared` holds the count of finished groups, and then a slot for each word of their results. It
// starts as zeros.
INLINE void reduce_all_groups(T value, local T* exchange, local uint* is_last, global T* result,
                              global ulong* shared) {
  const uint groups = get_num_groups(0);
  global uint* finished = (global uint*)shared;
  global ulong* partials = shared + 1;

  const partial own = {reduce_group(value, exchange)};
  if (groups == 1) {
    if (get_local_id(0) == 0) {
      *result = own.value;
    }
    return;
  }
  if (get_local_id(0) == 0) {
    UNROLL for (uint w = 0; w < WORDS; ++w) {
      hand_in(partials + get_group_id(0) * WORDS + w, own.word[w]);
    }
#if ORDERS_GROUPS
    *is_last = arrive(finished) == groups - 1;
#endif
  }
#if ORDERS_GROUPS
  sync_arrival();
  if (!*is_last) {
    return;
  }

  const T total = reduce_partials(partials, groups, exchange);
  if (get_local_id(0) == 0) {
    *result = total;
    publish(finished, 0);
  }
#endif
}

#if !ORDERS_GROUPS
// One group, after a launch of several.
KERNEL finish_reduce(uint groups, global T* result, global ulong* shared) {
  local T exchange[WORK_GROUP];
  const T total = reduce_partials(shared + 1, groups, exchange);
  if (get_local_id(0) == 0) {
    *result = total;
  }
}
#endif
