// As near to empty as a kernel can be and still prove that it ran. Traffic: one word.

kernel void launch(global uint* launches) {
  if (get_global_id(0) == 0) {
    ++*launches;
  }
}
