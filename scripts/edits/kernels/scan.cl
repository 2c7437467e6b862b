// The running sum within each group's elements, by Hillis and Steele's method in local memory.
// Each buffer is moved once.
kernel void scan(global const uint* x, global uint* out) {
  const uint id = get_local_id(0), i = get_global_id(0);
  local uint sums[GROUP];
  sums[id] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint step = 1; step < GROUP; step *= 2) {
    const uint before = id >= step ? sums[id - step] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[id] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[i] = sums[id];
}
