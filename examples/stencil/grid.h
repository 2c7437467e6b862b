#pragma once

// The cell at (x, y) of a square grid whose edges go on outwards.
float cell(global const float* grid, int size, int x, int y) {
  return grid[clamp(y, 0, size - 1) * size + clamp(x, 0, size - 1)];
}
