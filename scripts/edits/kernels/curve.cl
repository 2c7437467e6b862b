// Maps bytes through a table of 256, four to a work-item. The pixels are moved once.
kernel void curve(global const uchar4* pixels, global const uchar* table, global uchar4* out) {
  const uchar4 p = pixels[get_global_id(0)];
  out[get_global_id(0)] = (uchar4)(table[p.x], table[p.y], table[p.z], table[p.w]);
}
