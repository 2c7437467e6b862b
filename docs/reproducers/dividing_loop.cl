// With a work-group of one, llvmpipe leaves the outer loop early once the inner one has divided.
// y[i] is the number of binary digits of x[i].
kernel void dividing_loop(global const uint* x, global uint* y, uint count) {
  for (uint i = 0; i < count; ++i) {
    uint digits = 0;
    for (uint rest = x[i]; rest > 0; rest /= x[2]) {
      ++digits;
    }
    y[i] = digits;
  }
}
