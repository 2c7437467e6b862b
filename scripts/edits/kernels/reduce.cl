// Adds x to a total: two elements a work-item, a tree in local memory, and one atomic a group.
kernel void reduce(global const uint* x, global uint* total) {
  local uint sums[GROUP];
  const uint id = get_local_id(0), first = get_group_id(0) * 2 * GROUP + id;
  sums[id] = x[first] + x[first + GROUP];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint step = GROUP / 2; step > 0; step /= 2) {
    if (id < step) sums[id] += sums[id + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (id == 0) atomic_add(total, sums[0]);
}
