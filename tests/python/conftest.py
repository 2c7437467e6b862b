import os

import pytest
from hypothesis import settings

import warm_command
import warm_compiler
from support import BUILD

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with its own baselines, cache and locks."""
    for name in [name for name in os.environ if name.startswith("CLPERF_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLPERF_BASELINES", str(tmp_path / "baselines"))
    monkeypatch.setenv("CLPERF_HISTORY", str(tmp_path / "history.sqlite"))
    monkeypatch.setenv("CLPERF_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CLPERF_LOCK_DIR", str(tmp_path / "locks"))
    monkeypatch.setenv("FAKE_LOG", str(tmp_path / "fake.log"))


@pytest.fixture(scope="session")
def quick_builds():
    """Tests that must meet the driver with no layer override this."""
    with warm_compiler.serving() as settings:
        yield settings


@pytest.fixture
def on_cpu(private_folder, quick_builds, tmp_path, monkeypatch):
    for name, value in {"CLPERF_DEVICE": "cpu", **quick_builds}.items():
        monkeypatch.setenv(name, value)
    # These take seconds to find out, and are the same for every test.
    for name in ("bandwidth", "drivers"):
        for folder in (tmp_path / "cache", tmp_path.parent / name):
            folder.mkdir(exist_ok=True)
        (tmp_path / "cache" / name).symlink_to(tmp_path.parent / name)


@pytest.fixture
def impatient(monkeypatch):
    """For a slowdown or an endless loop that was planted, which no waiting would end."""
    monkeypatch.setenv(warm_command.IMPATIENT, "1")


@pytest.fixture
def optimise(monkeypatch):
    """Turns PoCL's optimiser off or on for the programs that the test starts next."""

    def switch(on):
        if on:
            monkeypatch.delenv("POCL_EXTRA_BUILD_FLAGS", raising=False)
        else:
            monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")

    return switch


@pytest.fixture
def no_device(private_folder, tmp_path, monkeypatch):
    (tmp_path / "vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    monkeypatch.delenv("CLPERF_DEVICE", raising=False)


@pytest.fixture
def faults(private_folder, monkeypatch):
    """Turns on the faults of tests/layers/fault_layer.cpp that it is called with."""

    def inject(names, kernel=None):
        layers = [warm_compiler.LAYER, BUILD / "tests/libclperf_fault_layer.so"]
        monkeypatch.setenv("OPENCL_LAYERS", ":".join(map(str, layers)))
        monkeypatch.setenv("CLPERF_FAULTS", names)
        if kernel:
            monkeypatch.setenv("CLPERF_FAULTY_KERNEL", kernel)

    return inject
