"""Every timed process gets its heap and stack at positions of its own."""

from pathlib import Path

from support import measured, run

PROGRAM = r"""
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  char local;
  FILE* log = fopen("places", "a");
  fprintf(log, "%d %d\n", (int)((uintptr_t)malloc(200) % 4096), (int)((uintptr_t)&local % 4096));
  puts("time: 1 ms");
}
"""


def test_heap_and_stack_move_from_one_process_to_the_next(on_cpu):
    Path("places.c").write_text(PROGRAM)
    run("cc", "places.c", "-o", "perf_places")
    measured("./perf_places", "--sizes", "1..256")
    heaps, stacks = zip(*map(str.split, Path("places").read_text().splitlines()), strict=True)
    assert len(heaps) >= 18
    assert min(len(set(heaps)), len(set(stacks))) > 6
