// y = factor x. Traffic: n reads and n writes.

kernel void scale(global const float* x, global float* y, float factor) {
  const size_t i = get_global_id(0);
  y[i] = factor * x[i];
}
