// llvmpipe leaves the outer loop early once the inner one has divided. x holds 0, 1, 2, 3, and y[i]
// is the number of binary digits of i.
kernel void dividing_loop(global const uint* x, global uint* y, uint count) {
  for (uint i = 0; i < count; ++i) {
    uint digits = 0;
    for (uint rest = x[0] + i; rest > 0; rest /= x[2]) {
      ++digits;
    }
    y[i] = digits;
  }
}
