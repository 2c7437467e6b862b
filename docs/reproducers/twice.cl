// In a group of one work-item, PoCL 7.1 runs the last line twice when the loop is not wanted.
kernel void twice(global uint* x, global uint* y, ulong count, uint wanted) {
  if (wanted) {
    for (ulong i = 0; i < count; ++i) {
      x[i] ^= 1;
    }
  } else if (x[get_group_id(0)] == 7) {
    return;
  }
  y[0] += 1;
}
