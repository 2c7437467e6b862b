// Counts bytes in local memory, and adds each group's counts to the whole. A group has a
// work-item for each of the 256 bins.
kernel void histogram(global const uchar* pixels, global uint* counts) {
  local uint bins[256];
  const uint id = get_local_id(0);
  bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k = 0; k < ITEMS; ++k) {
    const uchar pixel = pixels[k * get_global_size(0) + get_global_id(0)];
    atomic_inc(&bins[pixel]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[id], bins[id]);
}
