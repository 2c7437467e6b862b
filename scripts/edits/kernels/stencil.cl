// The mean of each cell's four neighbours, on a grid that wraps. It leaves reuse to the caches.
kernel void stencil(global const float* grid, global float* out, uint side) {
  const uint x = get_global_id(0), y = get_global_id(1);
  const uint left = x == 0 ? side - 1 : x - 1, right = x == side - 1 ? 0 : x + 1;
  const uint up = y == 0 ? side - 1 : y - 1, down = y == side - 1 ? 0 : y + 1;
  const float across = grid[y * side + left] + grid[y * side + right];
  const float along = grid[up * side + x] + grid[down * side + x];
  out[y * side + x] = 0.25f * (across + along);
}
