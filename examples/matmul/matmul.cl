// c = a b for square matrices of any size. A group of TILE x TILE / ROWS work-items walks along a
// strip of tiles, which it stages in local memory; each work-item computes ROWS entries of a column.
// Traffic: 2 n^3 / TILE reads.

kernel void matmul(global const float* a, global const float* b, global float* c, uint size,
                   local float* a_tile, local float* b_tile) {
  const uint x = get_local_id(0);
  const uint y = get_local_id(1) * ROWS;
  const uint column = get_group_id(0) * TILE + x;
  const uint row = get_group_id(1) * TILE + y;
  float sums[ROWS] = {0};

  for (uint start = 0; start < size; start += TILE) {
    for (uint r = 0; r < ROWS; ++r) {
      const bool in_a = row + r < size && start + x < size;
      const bool in_b = start + y + r < size && column < size;
      a_tile[(y + r) * TILE + x] = in_a ? a[(row + r) * size + start + x] : 0;
      b_tile[(y + r) * TILE + x] = in_b ? b[(start + y + r) * size + column] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint k = 0; k < TILE; ++k) {
#pragma unroll
      for (uint r = 0; r < ROWS; ++r) {
        sums[r] += a_tile[(y + r) * TILE + k] * b_tile[k * TILE + x];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (uint r = 0; r < ROWS && row + r < size && column < size; ++r) {
    c[(row + r) * size + column] = sums[r];
  }
}
