"""An application cannot change the user's files, whatever the kernel offers or lacks."""

import ctypes
import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

from support import PERF_PY, measured, run

pytestmark = pytest.mark.usefixtures("on_cpu")

LANDLOCK_CREATE_RULESET = 444
HAS_LANDLOCK = ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, 0, 1) >= 2
# Runs a command as a container does that refuses the calls in REFUSED.
CONTAINER = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char** words) {
  const unsigned calls[] = {REFUSED};
  for (unsigned i = 0; i < sizeof calls / sizeof *calls; ++i) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps})) return 99;
  }
  return execv(words[1], words + 1);
}
"""
ODD_WAYS = """
import contextlib, ctypes, errno, fcntl, os, struct
libc = ctypes.CDLL(None, use_errno=True)
held = {name: os.open(f"mine/{name}", os.O_RDONLY) for name in "abcdef"}
open(f"/dev/fd/{held['a']}", "w").write("new")
open(f"/proc/self/root{os.getcwd()}/mine/b", "w").write("new")
assert open("mine/a").read() == open("mine/b").read() == "new"
os.fchown(held["c"], os.getuid(), os.getgid())
os.utime(held["d"], (1, 1))
assert os.stat("mine/d").st_mtime == 1
os.unlink("mine/e")
os.fchmod(held["e"], 0o600)
for change in (
    lambda: open(f"/proc/self/fd/{held['e']}", "w"),
    lambda: os.setxattr(held["f"], "user.mark", b"1"),
    lambda: fcntl.ioctl(os.open("mine", os.O_RDONLY), 0x40086602, struct.pack("l", 0x80040)),
):
    with contextlib.suppress(OSError):
        change()
io_uring_setup, openat2, setxattrat = 425, 437, 463
for call in (io_uring_setup, openat2, setxattrat):
    assert libc.syscall(call, 0, 0, 0, 0) == -1 and ctypes.get_errno() == errno.ENOSYS
"""


def application(*command):
    Path("app.toml").write_text(f"command = {list(map(str, command))}")
    return "app.toml"


def compiled(name, source, *flags):
    Path(f"{name}.c").write_text(source)
    run("cc", *flags, f"{name}.c", "-o", name)
    return f"./{name}"


@pytest.fixture
def untouched():
    def state():
        paths = [Path("mine"), *Path("mine").iterdir()]
        return {p: (p.stat().st_ctime_ns, p.is_file() and p.read_text()) for p in paths}

    Path("mine").mkdir()
    for name in "abcdef":
        Path("mine", name).write_text("mine")
    before = state()
    return lambda: state() == before


@pytest.mark.parametrize(
    "refused",
    ["SYS_swapoff", LANDLOCK_CREATE_RULESET, "SYS_process_vm_readv,SYS_process_vm_writev"],
)
def test_odd_ways_of_writing_reach_nothing(refused, untouched):
    Path("odd.py").write_text(ODD_WAYS)
    container = compiled("container", CONTAINER, f"-DREFUSED={refused}")
    run(container, *PERF_PY, "init", "--", sys.executable, "-IS", "odd.py")
    assert untouched()


@pytest.mark.parametrize("refused", ["SYS_ptrace", "SYS_seccomp"])
def test_it_is_not_started_where_it_cannot_be_kept_in(refused, untouched):
    container = compiled("container", CONTAINER, f"-DREFUSED={refused}")
    said = run(container, *PERF_PY, "init", "--", "rm", "-r", "mine", code=4).stderr
    assert "forbids tracing" in said and untouched()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it makes calls of the i386")
def test_a_32_bit_call_ends_the_run(untouched):
    unlink = 'int main(void) { __asm__ volatile("int $0x80" :: "a"(10), "b"("mine/a")); }'
    (result,) = measured(application(compiled("old", unlink, "-no-pie")), code=4)
    assert "32-bit" in result["message"] and untouched()


@pytest.mark.skipif(not HAS_LANDLOCK, reason="this kernel has no Landlock")
def test_the_kernel_denies_what_the_tracer_lets_through():
    """The tracer opens a pipe where it is, and only those beside the program are allowed."""
    Path("far").mkdir()
    for name in ("near", "far/pipe"):
        os.mkfifo(name)
    (result,) = measured(application("sh", "-c", "true 3<>near && true 3<>far/pipe"), code=4)
    assert "far/pipe: Permission denied" in result["message"]


@pytest.mark.parametrize("variable", ["POCL_CACHE_DIR", "CUDA_CACHE_PATH"])
def test_a_drivers_cache_is_not_the_users_folder(variable, untouched, monkeypatch):
    monkeypatch.setenv(variable, str(Path.cwd()))
    measured(application("sh", "-c", f'rm -r mine; echo >"${variable}/binary"'))
    assert untouched() and not Path("binary").exists()


def test_clearing_an_output_does_not_follow_the_programs_link(untouched):
    application("sh", "-c", 'ln -sfn "$PWD/mine" out; echo new >out/a')
    Path("app.toml").write_text(Path("app.toml").read_text() + '\noutputs = ["out/a"]')
    (result,) = measured("app.toml")
    assert result["outputs"][0]["name"] == "out/a" and untouched()


def test_a_path_is_replaced_where_the_stack_has_no_room():
    source = """#include <fcntl.h>
    int main(void) { volatile char large[1 << 20]; *large = 0; return creat("out", 0600) < 0; }"""
    program = compiled("deep", source, "-O2", "-Wl,-z,now")
    assert measured(application(program), "--trials", 20)[0]["outcome"] == "ok"


@pytest.mark.parametrize("step", ["exec 3<>large", "cat large >copy; true"])
def test_a_full_temporary_folder_is_named(step):
    if not shutil.which("unshare") or run("unshare", "-rm", "true", code=None).returncode:
        pytest.skip("a small disk needs a private mount")
    Path("small").mkdir()
    Path("large").write_bytes(bytes(3 << 20))
    mounted = 'mount -t tmpfs -o size=1m none small && TMPDIR=$PWD/small exec "$@"'
    words = [*PERF_PY, "run", application("sh", "-c", step)]
    assert "TMPDIR" in run("unshare", "-rm", "sh", "-c", mounted, "-", *words, code=4).stdout


PROCESSORS = """
import os, sys, threading
def status():
    return [line for line in open("/proc/self/status") if line.startswith("Cpus_allowed:")]
def burst():
    for _ in range(200):
        os.stat("mine/a")
allowed, listed = os.sched_getaffinity(0), status()
assert len(allowed) == int(sys.argv[1])
for _ in range(20):
    burst()
    assert os.sched_getaffinity(0) == allowed
    burst()
    assert status() == listed
    found = []
    thread = threading.Thread(target=lambda: found.append(os.sched_getaffinity(0)))
    burst()
    thread.start(), thread.join()
    assert found == [allowed]
    burst()
    os.sched_setaffinity(0, {min(allowed)})
    burst()
    assert os.sched_getaffinity(0) == {min(allowed)}
    os.sched_setaffinity(0, allowed)
"""


def test_a_program_keeps_its_processors_through_a_burst_of_files(untouched):
    """The tracer holds it on one meanwhile."""
    Path("asks.py").write_text(PROCESSORS)
    cores = len(os.sched_getaffinity(0))
    measured(application(sys.executable, "-IS", "asks.py", cores), "--threads", "0")
