#!/usr/bin/env python3
"""Plants regressions, has `clperf compare` judge each, and prints the table of docs/causes.md."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

KERNEL = """kernel void k(global const float* x, global float* y, float one) {
  const size_t i = get_global_id(0);
  float v = x[i];
#pragma unroll
  for (int r = 0; r < 8 * ROUNDS; ++r) v *= one;
  y[i] = v;
}
"""
MANIFEST = """name = "k"
source = "k.cl"
kernel = "k"
sizes = ["2^18"]
gpu_sizes = ["2^24"]
global = "n"
local = 256
defines = { ROUNDS = 2 }
args = [
  { name = "x", buffer = "float", count = "n", init = "random" },
  { name = "y", buffer = "float", count = "n", expect = "x" },
  { name = "one", scalar = "float", value = 1 },
]
"""
Edit = tuple[str, str]
COMMENT = ("kernel void", "// Copies x to y.\nkernel void")
LONGER = ("8 * ROUNDS", "40 * ROUNDS")
REPEATED = ("local =", "repeat = 3\nlocal =")
STEPPED = (
    """[[steps]]\nrepeat = 256\nindex = "part"\nglobal = "n / 256"\noffset = "part * n / 256"\n"""
)
STASHED = "local float s[8192]; s[get_local_id(0)] = v; barrier(CLK_LOCAL_MEM_FENCE);"
HELD = """float t[N];
  _Pragma("unroll") for (int r = 0; r < N; ++r) t[r] = ((volatile global const float*)x)[i];
  _Pragma("unroll") for (int r = N; r > 0; --r) v = v * (one - 1) + t[r - 1];
  y[i] = v;"""
# What each is, the kinds that may come first, and the edits.
ON_ANY: list[tuple[str, str, list[Edit]]] = [
    ("three launches for one", "launches", [REPEATED]),
    (
        "one launch cut into 256",
        "launches",
        [("value = 1 },\n]\n", f"value = 1 }},\n]\n{STEPPED}")],
    ),
    ("work-groups of 1", "geometry", [("local = 256", "local = 1")]),
    ("a macro raised", "options", [("ROUNDS = 2", "ROUNDS = 10")]),
    ("-cl-opt-disable", "options", [("local =", 'options = "-cl-opt-disable"\nlocal =')]),
    ("a longer loop", "source", [LONGER]),
    ("division for multiplication", "source", [("v *= one", "v /= one")]),
    ("more launches, and a comment", "launches", [REPEATED, COMMENT]),
    ("more launches, and a longer loop", "launches source", [REPEATED, LONGER]),
    (
        "32 KiB of local memory",
        "local-memory",
        [("y[i] = v;", f"{STASHED} y[i] = s[get_local_id(0) ^ (int)(one - 1)];")],
    ),
]
ON_CPU: list[tuple[str, str, list[Edit]]] = [
    ("a loop no longer unrolled", "vectorisation", [("#pragma unroll", "#pragma nounroll")]),
    (
        "a loop of unknown length",
        "vectorisation",
        [("r < 8 * ROUNDS", "r < 8 * ROUNDS * one")],
    ),
    (
        "one work-group",
        "scaling geometry",
        [
            ('global = "n"\nlocal = 256', "global = 4096\nlocal = 4096"),
            (
                "const size_t i = get_global_id(0);",
                "for (size_t i = get_global_id(0); i < 1 << 18; i += get_global_size(0)) {",
            ),
            ("y[i] = v;", "y[i] = v; }"),
        ],
    ),
]
ON_GPU: list[tuple[str, str, list[Edit]]] = [
    ("100 values held at once", "registers", [("y[i] = v;", HELD.replace("N", "100"))]),
    ("400 values held at once", "spills", [("y[i] = v;", HELD.replace("N", "400"))]),
]
IN_WORKLOAD = [
    "launches",
    "transfers",
    "pieces",
    "allocations",
    "builds",
    "waits",
    "host",
    "geometry",
    "options",
    "source",
]
IN_WORKLOAD += ["host+comment", "launches+host", "transfers+source", "waits+comment"]
IN_APPLICATION = ["launches", "transfers", "host", "geometry", "options", "source", "host+comment"]
FFMPEG = "ffmpeg -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi"
FFMPEG += " -i testsrc=d=0.4:s=320x240"
FILTERS = "format=yuv420p,hwupload,{},hwdownload,format=yuv420p"
IN_FFMPEG = [
    ("a second filter", "launches", "avgblur_opencl=2,avgblur_opencl=2"),
    (
        "frames fetched and sent again",
        "transfers allocations",
        "avgblur_opencl=2" + ",hwdownload,format=yuv420p,hwupload" * 40,
    ),
    (
        "a costly filter on the host",
        "host",
        "avgblur_opencl=2,hwdownload,format=yuv420p,nlmeans=r=5,hwupload",
    ),
]


@dataclass(frozen=True)
class Plant:
    where: str
    what: str
    kinds: list[str]
    make: Callable[[], list[str | Path]]
    """Returns the arguments of `compare`."""


def manifest(folder: Path, edits: list[Edit]) -> Path:
    texts = {"k.cl": KERNEL, "k.toml": MANIFEST}
    for old, new in edits:
        assert any(old in text for text in texts.values()), old
        texts = {name: text.replace(old, new) for name, text in texts.items()}
    home = Path(tempfile.mkdtemp(dir=folder))
    for name, text in texts.items():
        (home / name).write_text(text)
    return home / "k.toml"


def workload(folder: Path, name: str) -> Path:
    built = folder / "build/perf/perf_planted"
    if not built.exists():
        for command in (
            ["--install", ROOT / "build", "--prefix", folder / "prefix"],
            ["-S", HERE, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}"],
            ["--build", folder / "build"],
        ):
            subprocess.run(["cmake", *map(str, command)], check=True, capture_output=True)
    (folder / name).mkdir(exist_ok=True)
    return Path(shutil.copy(built, folder / name))


def application(folder: Path, command: list[str]) -> Path:
    path = Path(tempfile.mkdtemp(dir=folder)) / "app.toml"
    path.write_text(f"command = {json.dumps(command)}\n")
    return path


def plants(folder: Path, gpu: bool, icd: Path | None) -> Iterator[Plant]:
    def sides(
        make: Callable[..., Path], old: object, new: object, *more: str
    ) -> Callable[[], list[str | Path]]:
        return lambda: [make(folder, old), make(folder, new), *more]

    def kinds(name: str) -> list[str]:
        return name.replace("pieces", "transfers").removesuffix("+comment").split("+")

    for what, expected, edits in ON_ANY + (ON_GPU if gpu else ON_CPU):
        # Only the size of the launch is to differ.
        shared = edits[1:] if "scaling" in expected else []
        yield Plant("manifest", what, expected.split(), sides(manifest, shared, edits))
    for name in IN_WORKLOAD:
        yield Plant(
            "C++ workload", name, kinds(name), sides(workload, "plain", name, "--sizes", "2^16")
        )
    script = [sys.executable, str(HERE / "application.py")]
    for name in IN_APPLICATION:
        yield Plant(
            "PyOpenCL", name, kinds(name), sides(application, script, script + name.split("+"))
        )
    for what, expected, filters in IN_FFMPEG if shutil.which("ffmpeg") else []:
        old, new = (
            [*FFMPEG.split(), "-vf", FILTERS.format(each), "-f", "null", "-"]
            for each in ("avgblur_opencl=2", filters)
        )
        yield Plant("FFmpeg", what, expected.split(), sides(application, old, new))
    if not gpu:
        flags = ["--env-b", "POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable"]
        yield Plant(
            "manifest",
            "a driver that stops optimising",
            ["driver"],
            sides(manifest, [], [], *flags),
        )
    if icd:
        yield Plant(
            "manifest",
            "another version of PoCL",
            ["driver"],
            sides(manifest, [], [], "--icd-b", str(icd)),
        )


def judged(plant: Plant, folder: Path, device: str) -> tuple[str, list[dict[str, object]]]:
    """The ratio and the causes of the whole case, or else of its slowest kernel."""
    report = folder / "verdicts.json"
    report.unlink(missing_ok=True)
    words = [ROOT / "perf.py", "compare", *plant.make(), "--device", device, "--json", report]
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, check=False)
    print(done.stdout, "" if report.exists() else done.stderr[-500:], file=sys.stderr)
    verdicts = json.loads(report.read_text())["verdicts"] if report.exists() else []
    slower = [each for each in verdicts if each["verdict"] == "slower"]
    slower.sort(key=lambda each: "kernel=" in each["case"])
    return (f"{slower[0]['ratio']:.2f}", slower[0]["causes"]) if slower else ("not slower", [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="words that a row must have")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--icd", type=Path, help="a slower version of PoCL")
    args = parser.parse_args()
    print("| In | Planted | Ratio | First cause | Share | Right |\n|---|---|--:|---|--:|---|")
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        for plant in plants(Path(folder), args.device == "gpu", args.icd):
            if all(word in f"{plant.where} {plant.what}" for word in args.only):
                ratio, causes = judged(plant, Path(folder), args.device)
                first = causes[0] if causes else {"kind": "none", "share": None}
                share = "" if first["share"] is None else f"{first['share']:.0%}"
                marks.append(first["kind"] in plant.kinds)
                cells = [
                    plant.where,
                    plant.what,
                    ratio,
                    f"`{first['kind']}`",
                    share,
                    "yes" if marks[-1] else "no",
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nThe first cause was a planted one in {sum(marks)} of {len(marks)}.")


if __name__ == "__main__":
    main()
