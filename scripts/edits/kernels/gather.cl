// Copies the rows of a table that `picks` names. A row is four vectors, and a work-item moves one.
kernel void gather(global const float4* table, global const uint* picks, global float4* out,
                   uint rows) {
  const uint i = get_global_id(0);
  const uint row = i / 4, part = i % 4;
  out[row * 4 + part] = table[picks[row] * 4 + part];
}
