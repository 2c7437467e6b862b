// llvmpipe takes so long to compile a large private array with an initialiser that it seems to hang.
kernel void private_array(global const uint* x, global uint* y, uint count) {
  uint table[4096] = {0};
  for (uint i = 0; i < count; ++i) {
    table[x[i]] += i;
  }
  for (uint i = 0; i < count; ++i) {
    y[i] = table[x[i]];
  }
}
