"""What the model counts of small kernels whose counts can be worked out by hand."""

from collections import Counter
from pathlib import Path

import pytest

from clperf.explain import warps
from clperf.gpu_model import sides
from clperf.measure.request import Request
from clperf.model.estimates import NotModelledError, summed
from clperf.project.project_paths import ProjectPaths
from clperf.store import cards

pytestmark = pytest.mark.usefixtures("on_cpu")

SOURCE = """constant uint table[64] = {{1, 2, 3}};
kernel void k(global const uint* x, global uint* y, uint n) {{
  const uint i = get_global_id(0), id = get_local_id(0);
  {}
}}
"""
MANIFEST = """source = "k.cl"
kernel = "k"
sizes = [{size}]
global = {items}
local = {group}
verify = false
args = [
  {{ name = "x", buffer = "uint", count = "n", init = "random" }},
  {{ name = "y", buffer = "uint", count = "n" }},
  {{ name = "n", scalar = "uint", value = "n" }},
]
"""
SIZE = 1 << 20
WARPS = SIZE // 32


def estimate(*lines, size=SIZE, items=None, group=256):
    """The first line is k.cl:4."""
    (folder := Path(f"k{len([*Path().glob('k*')])}").absolute()).mkdir()
    (folder / "k.cl").write_text(SOURCE.format("\n".join(lines)))
    (folder / "k.toml").write_text(MANIFEST.format(size=size, items=items or size, group=group))
    request = Request(ProjectPaths([str(folder / "k.toml")], None, None, None))
    build, target = request.paths.open_build(), cards.target("nvidia-h100")
    (device,) = build.devices("cpu")
    (case,) = request.cases(request.workloads(build), device)
    job = sides.disguised(request.settings.job(build, device, case), target)
    return sides.estimates([job], target.card)[0]


def on_line(found, number, **fields):
    lines = found.kernels[0].launches.counts.lines
    wanted = {"line": number, **fields}
    total = summed(line for line in lines if wanted.items() <= vars(line).items())
    return Counter({kind: round(amount / WARPS, 2) for kind, amount in total.items()})


def test_sectors_banks_constants_atomics_and_lanes_are_counted_by_line():
    found = estimate(
        "local uint tile[256 * 8];",
        "uint v = x[i];",
        "v += x[i * 16 % n];",
        "tile[id * 8] = v;",
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "v += tile[id & ~31];",
        "v += table[id % 4];",
        "if (id % 32 < 8) y[i] = v;",
        "atomic_add(&y[id % 2], v);",
    )
    assert (on_line(found, 5)["sector"], on_line(found, 6)["sector"]) == (4, 32)
    assert (on_line(found, 7)["local-pass"], on_line(found, 9)["local-pass"]) == (8, 1)
    assert on_line(found, 8)["barrier"] == 1
    assert on_line(found, 10)["constant-pass"] == 4
    assert on_line(found, 11, writes=True)["lane"] == 8
    assert on_line(found, 12)["atomic"] == 16
    assert found.kernels[0].launches.counts.local_bytes == 8192


def test_a_copy_reads_one_buffer_and_writes_another():
    found = estimate(
        "local uint tile[256];",
        "event_t e = async_work_group_copy(tile, x + i - id, 256, 0); wait_group_events(1, &e);",
        "typedef struct { uint words[8]; } Row;",
        "((global Row*)y)[i / 8] = ((global const Row*)x)[tile[id] % 8 + i / 64 * 8];",
    )
    assert on_line(found, 5, buffer="x", writes=False)["sector"] == 4
    assert on_line(found, 5, space="local", writes=True)["local-pass"] == 1
    assert on_line(found, 7, buffer="x")["request"] == on_line(found, 7, buffer="y")["request"] == 8


def test_counts_repeat_exactly_and_groups_in_the_middle_are_seen():
    line = "uint v = i; for (uint k = 0; k < (i / (n / 4) == 1 ? 200 : 0); ++k) v = v * v + k;"
    first, second = (estimate(line, "y[i] = v;") for _ in range(2))
    assert first == second
    assert 40 <= on_line(first, 4)["instruction"] <= 160


def test_a_long_loop_is_simulated_in_part_and_counted_whole():
    found = estimate(
        "uint v = 0;",
        "for (uint k = id; k < n; k += 256) v += x[k];",
        "for (uint k = 0; k < n / 256; ++k) v += x[id * (n / 256) + k];",
        "y[id] = v;",
        items=256,
    )
    assert found.kernels[0].launches.counts.cut
    assert on_line(found, 5)["sector"] == pytest.approx(4, rel=0.02)
    assert on_line(found, 6)["sector"] == pytest.approx(32, rel=0.02)


TILE = "local uint t[{}]; t[id * {}] = x[i]; barrier(CLK_LOCAL_MEM_FENCE); uint v = 0;"
READS = "for (uint k = 0; k < 32; ++k) v += t[(id + k) % 256 * {}]; y[i] = v;"
ROUNDS = "uint v = x[i]; for (uint k = 0; k < ({} ? 400 : 0); ++k) v = v * v + k; y[i] = v;"
LOOKUPS = "uint v = x[i]; for (uint k = 0; k < 32; ++k) v = v * 3 + table[(k + {}) % 64]; y[i] = v;"
DIVIDING = "uint v = x[i]; for (uint k = 1; k < 32; ++k) v += n {} (v | k); y[i] = v;"


@pytest.mark.parametrize(
    ("kind", "old", "new", "words"),
    [
        (
            "coalescing",
            "y[i] = x[i];",
            "y[i % 1024 * 1024 + i / 1024] = x[i];",
            "writes 32 sectors a warp, was 4",
        ),
        (
            "bank-conflicts",
            TILE.format(256, 1) + READS.format(1),
            TILE.format(4096, 16) + READS.format(16),
            "in 16 passes",
        ),
        ("divergence", ROUNDS.format("id < 32"), ROUNDS.format("id % 8 == 0"), "k.cl:4 diverges"),
        ("atomics", "atomic_add(&y[i], x[i]);", "atomic_add(&y[id], x[i]);", "k.cl:4 has atomics"),
        (
            "constant-memory",
            LOOKUPS.format("n"),
            LOOKUPS.format("id"),
            "at 32 addresses a warp, was 1",
        ),
        ("instructions", DIVIDING.format("^"), DIVIDING.format("/"), "integer-division"),
    ],
)
def test_the_first_cause_is_the_edit(kind, old, new, words):
    before, after = estimate(old), estimate(new)
    assert after.ns > 1.25 * before.ns
    cause = warps.causes(before, after)[0]
    assert (cause.kind, words in cause.message) == (kind, True), cause.message
    assert warps.causes(after, before)[0].before == cause.after


def test_a_crowded_counter_is_not_hidden_by_atomics_on_another_buffer():
    spread = "atomic_add(&y[i], 1);"
    before, after = (
        estimate(spread),
        estimate(spread, "if (i % 3) y[i] = atomic_inc((global uint*)x);"),
    )
    assert after.ns > 2 * before.ns
    assert warps.causes(before, after)[0].message.startswith("k.cl:5 has atomics on x")


def test_a_guard_around_each_read_does_not_make_the_reads_wait_for_one_another():
    reads = (
        "uint v = 0; for (uint k = 0; k < 16; ++k) {} v += x[(i + k * 4096) & 0xFFFFF]; y[i] = v;"
    )
    plain, guarded = (estimate(reads.format(guard)) for guard in ("", "if (i + k < n + 20)"))
    assert guarded.kernels[0].bounds["waiting"] < 2 * plain.kernels[0].bounds["waiting"]


def test_small_groups_are_a_matter_of_occupancy():
    cause = warps.causes(estimate("y[i] = x[i];"), estimate("y[i] = x[i];", group=16))[0]
    assert (cause.kind, cause.message) == ("occupancy", "k has groups of 16 work-items, was 256")


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        (["#ifdef __NV_CL_C_VERSION", 'asm("membar.gl;");', "#endif"], "inline assembly"),
        (
            ["if (id == 0 && i > 0) while (atomic_or(&y[i - 256], 0) != 7) {}", "y[i] = 7;"],
            "waits for work-items",
        ),
    ],
)
def test_what_cannot_be_simulated_is_said(lines, why):
    with pytest.raises(NotModelledError, match=why):
        estimate(*lines)
