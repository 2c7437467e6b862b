// llvmpipe ends a work-item's loops after 65,535 iterations in all, and reports no error.
kernel void long_loop(global const uint* x, global uint* y, uint count) {
  for (uint i = 0; i < count; ++i) {
    y[i] = x[i];
  }
}
