// Filters a padded image with WIDTH by WIDTH weights. It leaves reuse to the caches.
kernel void convolution(global const float* image, constant float* weights, global float* out,
                        int side) {
  const int x = get_global_id(0), y = get_global_id(1);
  const int pitch = side + WIDTH - 1;
  float sum = 0;
  for (int row = 0; row < WIDTH; ++row) {
    for (int column = 0; column < WIDTH; ++column) {
      sum += weights[row * WIDTH + column] * image[(y + row) * pitch + x + column];
    }
  }
  out[y * side + x] = sum;
}
