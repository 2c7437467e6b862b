// Edge-preserving smoothing of a square grey picture: each pass averages a window, and then mixes
// that in wherever it is close to the pixel. One work-item a pixel.

kernel void blur(global const float* picture, global float* blurred, int side, int radius) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  float sum = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) {
      sum += picture[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)];
    }
  }
  blurred[y * side + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}

kernel void blend(global const float* blurred, global float* picture, float edge) {
  const size_t i = get_global_id(0);
  const float step = blurred[i] - picture[i];
  picture[i] += step * exp(-step * step / (edge * edge));
}
