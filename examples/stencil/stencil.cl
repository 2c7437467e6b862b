// One step of diffusion: each cell becomes the mean of a cross that reaches RADIUS cells each way.
// Traffic: a read and a write for each cell, if the cache holds the neighbouring rows.

#include "grid.h"

kernel void diffuse(global const float* from, global float* to, int size) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  float sum = cell(from, size, x, y);
  for (int r = 1; r <= RADIUS; ++r) {
    sum += cell(from, size, x - r, y) + cell(from, size, x + r, y);
    sum += cell(from, size, x, y - r) + cell(from, size, x, y + r);
  }
  to[y * size + x] = sum / (4 * RADIUS + 1);
}
