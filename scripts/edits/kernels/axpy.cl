// out = a * x + y. A work-item takes ITEMS elements, a grid apart. Each buffer is moved once.
kernel void axpy(global const float* x, global const float* y, global float* out, float a,
                 uint length) {
  for (uint k = 0; k < ITEMS; ++k) {
    const uint i = k * get_global_size(0) + get_global_id(0);
    out[i] = a * x[i] + y[i];
  }
}
