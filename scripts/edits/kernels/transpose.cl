// Transposes a square through tiles in local memory, so that it reads and writes along rows.
// A group is 32 by 8, and the side is a multiple of 32.
kernel void transpose(global const float* image, global float* out, uint side) {
  local float tile[32][33];
  const uint x = get_local_id(0), y = get_local_id(1);
  const uint left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (uint k = 0; k < 32; k += 8) {
    tile[y + k][x] = image[(top + y + k) * side + left + x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k = 0; k < 32; k += 8) {
    out[(left + y + k) * side + top + x] = tile[x][y + k];
  }
}
