#!/usr/bin/env python3
"""Tries clperf on other OpenCL drivers, and prints the tables of docs/comparing.md.

Each driver is unpacked into a folder, and none is registered with the system. On each, this runs
the kernels' unit tests, verifies every case of the suite, and compares the `compiler` workload with
the system's driver. The name `toolchain` builds and tests clperf with the newest compilers,
libraries and Python. Run scripts/test first. PoCL and the toolchain need micromamba, and rusticl
needs apt.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TOOLCHAIN = "toolchain"
NEWEST = [
    *("gxx", "clangxx", "cmake", "make", "pkg-config", "python=3.14", "pip", "libboost-devel"),
    *("fmt", "cli11", "nlohmann_json", "gtest", "ocl-icd", "opencl-headers", "libhwy", "tbb-devel"),
]
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "build-*", "__pycache__")
# The others need a browser, Slurm or many minutes, and depend little on the toolchain.
TOOLCHAIN_TESTS = [
    "model",
    "stats",
    "system",
    "manifests/test_expressions.py",
    "gate/test_check.py",
]

# The unit tests that a driver is spared, as patterns for GoogleTest.
LEFT_OUT = {
    # It takes many minutes to compile all the many forms of the GPU's sort and scan.
    "intel": "*sorting*/gpu:*scanning*/gpu",
    # The first two meet its known failures, and the others need double precision.
    "rusticl": "*sorting*:*scanning*:*streaming.double*:*streaming.saxpy*",
}
# PoCL 3.1 has no sub-groups, so even a quick run tries these on the other driver.
WITH_SUB_GROUPS = "*streaming.float_sums*/gpu:*streaming.the_last_group*/gpu"

Settings = Mapping[str, str]


def call(*words: object, settings: Settings | None = None, **options: Any) -> int:
    """Its output goes to stderr, which leaves stdout to the tables."""
    command = list(map(str, words))
    if shutil.which(command[0], path=(settings or {}).get("PATH")) is None:
        sys.exit(f"error: {command[0]} is needed, and is not there")
    options = {"stdout": sys.stderr, "check": True} | options
    return subprocess.run(command, env=os.environ | dict(settings or {}), **options).returncode


def once(home: Path, install: Callable[[], object]) -> None:
    if not (home / "installed").exists():
        shutil.rmtree(home, ignore_errors=True)
        home.parent.mkdir(parents=True, exist_ok=True)
        install()
        (home / "installed").touch()


def from_conda(home: Path, *packages: str) -> None:
    once(
        home,
        lambda: call("micromamba", "create", "-qy", "-c", "conda-forge", "-p", home, *packages),
    )


def choosing(library: Path, scratch: Path) -> dict[str, str]:
    (scratch / "driver.icd").write_text(f"{library}\n")
    return {"OCL_ICD_VENDORS": f"{scratch}/"}


def system(home: Path, scratch: Path) -> Settings:
    return {}


def pocl(version: str, home: Path, scratch: Path) -> Settings:
    from_conda(home, f"pocl-cpu={version}")
    return {"OCL_ICD_VENDORS": f"{home}/etc/OpenCL/vendors/"}


def intel(home: Path, scratch: Path) -> Settings:
    def install() -> None:
        pip = [sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        call(*pip, "--ignore-installed", "--prefix", home, "intel-opencl-rt", "intel-cmplr-lib-rt")
        # Its loader would take the place of the system's.
        for loader in home.glob("lib/libOpenCL.so*"):
            loader.unlink()

    once(home, install)
    return choosing(home / "lib/libintelocl.so", scratch) | {"LD_LIBRARY_PATH": f"{home}/lib"}


def rusticl(home: Path, scratch: Path) -> Settings:
    def install() -> None:
        home.mkdir()
        ask = ["apt-get", "install", "-qq", "--print-uris", "--no-install-recommends"]
        missing = subprocess.check_output([*ask, "mesa-opencl-icd"], text=True).splitlines()
        names = [line.split()[1].partition("_")[0] for line in missing]
        call("apt-get", "download", "-qq", "mesa-opencl-icd", *names, cwd=home)
        for package in home.glob("*.deb"):
            call("dpkg", "--extract", package, home)

    once(home, install)
    (library,) = home.glob("usr/lib/*/libRusticlOpenCL.so.1")
    # Mesa has the path of its built-in functions compiled in, so a copy gets one of equal length.
    fixed, code = "/usr/lib/clc/spirv64-mesa3d-.spv", library.read_bytes()
    if (unpacked := Path(f"{home}{fixed}")).exists():
        (link := scratch / "clc".ljust(len(fixed) - len(f"{scratch}/"), "_")).symlink_to(unpacked)
        code = code.replace(fixed.encode(), bytes(link))
    (scratch / library.name).write_bytes(code)
    settings = {"LD_LIBRARY_PATH": str(library.parent), "RUSTICL_ENABLE": "llvmpipe"}
    return choosing(scratch / library.name, scratch) | settings


DRIVERS: dict[str, Callable[[Path, Path], Settings]] = {
    "system": system,
    **{f"pocl-{version}": partial(pocl, version) for version in ("5.0", "6.0", "7.1")},
    "intel": intel,
    "rusticl": rusticl,
}


@dataclass
class Column:
    """One driver's cells, by the names of their rows."""

    checks: dict[str, str] = field(default_factory=dict)
    ratios: dict[str, str] = field(default_factory=dict)
    failed: bool = False


def clperf(scratch: Path, *words: object, settings: Settings | None = None) -> Any:
    """Returns the verdicts. There are no baselines, but the project's known failures count."""
    shutil.copy(ROOT / "baselines/known-failures.toml", scratch)
    report = scratch / "verdicts.json"
    report.unlink(missing_ok=True)
    common = ["--device", "cpu", "--build-dir", BUILD, "--baselines", scratch, "--json", report]
    call(sys.executable, ROOT / "perf.py", *words, *common, settings=settings, check=False)
    if not report.exists():
        sys.exit(f"error: `clperf {words[0]}` gave no verdicts")
    return json.loads(report.read_text())


def counted(states: Counter[str]) -> str:
    return ", ".join(f"{count} {state}" for state, count in states.most_common())


def run_unit_tests(column: Column, settings: Settings, scratch: Path, pattern: str) -> None:
    report = scratch / "tests.json"
    words = [BUILD / "tests/cpp/clperf_tests", "--gtest_brief=1", f"--gtest_filter={pattern}"]
    settings = {**settings, "CLPERF_DEVICE": "cpu"}
    code = call(*words, f"--gtest_output=json:{report}", settings=settings, check=False)
    suites = json.loads(report.read_text())["testsuites"] if report.exists() else []
    tests = [test for suite in suites for test in suite["testsuite"] if test["result"] != "SKIPPED"]
    states = Counter("fail" if "failures" in test else "pass" for test in tests)
    column.checks["Unit tests"] = counted(states) or "crashed"
    column.failed |= code != 0


def verify_suite(column: Column, settings: Settings, scratch: Path, *narrowed: str) -> None:
    report = clperf(scratch, "check", *narrowed, settings=settings)
    (device,) = report["devices"].values()
    states = Counter(
        "known to fail" if v["known"] else "right" if v["verdict"] == "new" else v["verdict"]
        for v in report["verdicts"]
    )
    column.checks = {"Version": device["driver"], **column.checks, "Cases": counted(states)}
    column.failed |= not states["right"] or bool(states["wrong"] or states["broken"])


def compare_compilers(column: Column, settings: Settings, scratch: Path) -> None:
    side_b = [f"--env-b={name}={value}" for name, value in settings.items()]
    for verdict in clperf(scratch, "compare", BUILD, BUILD, "compiler", *side_b)["verdicts"]:
        ratio = verdict.get("ratio")
        cell = f"{ratio:.2f}" if ratio else verdict["verdict"]
        feature = verdict["case"].partition("=")[2]
        column.ratios[f"`{feature}`"] = f"**{cell}**" if verdict["verdict"] == "slower" else cell
        column.failed |= verdict["verdict"] in ("wrong", "broken") and not verdict["known"]


def try_driver(name: str, folder: Path, quick: bool) -> Column:
    column = Column()
    # Short, for the path that rusticl is given.
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        scratch = Path(temporary)
        settings = DRIVERS[name](folder / name, scratch)
        if quick:
            run_unit_tests(column, settings, scratch, WITH_SUB_GROUPS)
            verify_suite(column, settings, scratch, "--variant", "tuned")
            return column
        run_unit_tests(column, settings, scratch, "-" + LEFT_OUT.get(name, ""))
        verify_suite(column, settings, scratch)
        compare_compilers(column, settings, scratch)
    return column


def try_toolchain(home: Path) -> None:
    from_conda(home, *NEWEST)
    settings = {
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "OCL_ICD_VENDORS": "/etc/OpenCL/vendors",
    }
    python, cores = home / "bin/python", len(os.sched_getaffinity(0))
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    call(python, "-m", "pip", "install", "-q", *needed, "pytest", "hypothesis")
    # In the checkout itself, perf.py would switch to the Python of .venv.
    source = home / "source"
    shutil.copytree(ROOT, source, ignore=NOT_SOURCE, symlinks=True, dirs_exist_ok=True)
    for compiler, build in (("clang++", source / "build-clang"), ("g++", source / "build")):
        options = {
            "CMAKE_CXX_COMPILER": compiler,
            "CMAKE_PREFIX_PATH": home,
            "CLPERF_PEERS": "OPENMP;TBB;HIGHWAY",
            "CLPERF_BUILD_TESTS": "ON",
            "CLPERF_WERROR": "ON",
        }
        defines = [f"-D{name}={value}" for name, value in options.items()]
        call("cmake", "-S", source, "-B", build, *defines, settings=settings)
        call("cmake", "--build", build, "--parallel", cores, settings=settings)
        call("ctest", "--test-dir", build, "-L", "unit", "--no-tests=error", settings=settings)
        every = ["--variant", "all", "--sizes", 4111, "--trials", 1, "--build-dir", build]
        call(python, source / "perf.py", "run", *every, settings=settings)
    call(python, "-m", "pytest", "-q", *(f"tests/python/{t}" for t in TOOLCHAIN_TESTS), cwd=source)


def print_table(corner: str, columns: dict[str, dict[str, str]]) -> None:
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    if rows:
        print(f"\n| {' | '.join([corner, *columns])} |\n|---|{'--:|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join([row, *(cells.get(row, '') for cells in columns.values())])} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*DRIVERS, TOOLCHAIN]
    parser.add_argument("names", nargs="*", help=f"default: {', '.join(known)}")
    parser.add_argument("--folder", type=Path, default=ROOT / "build-drivers", help="for downloads")
    parser.add_argument("--quick", action="store_true", help="only verify our own kernels' cases")
    args = parser.parse_args()
    names, folder = args.names or known, args.folder.absolute()
    if unknown := [name for name in names if name not in known]:
        parser.error(f'there is no driver "{unknown[0]}"; choose from: {", ".join(known)}')
    try:
        columns = {name: try_driver(name, folder, args.quick) for name in names if name in DRIVERS}
        print_table("Driver", {name: column.checks for name, column in columns.items()})
        print_table("Feature", {name: column.ratios for name, column in columns.items()})
        if TOOLCHAIN in names:
            try_toolchain(folder / TOOLCHAIN)
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: `{' '.join(error.cmd)}` exited with code {error.returncode}")
    return int(any(column.failed for column in columns.values()))


if __name__ == "__main__":
    sys.exit(main())
