"""`run --slurm` and `nightly --slurm` on a real one-node Slurm, started here on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import fake_project
from clperf.store import history
from support import PERF_PY, fake_build, perf, read_json, run, script, wait_for

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=1
PartitionName=first Nodes=node1 Default=YES
PartitionName=second Nodes=node1
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    with ExitStack() as stack:
        # Not under pytest's folder: the path of a socket has to be short.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        configuration = home / "slurm.conf"
        configuration.write_text(
            CONFIGURATION.format(
                host="localhost", ports=free_ports(), user=getpass.getuser(), home=home
            )
        )
        for name in ("state", "spool"):
            (home / name).mkdir()
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(128))
        environment = os.environ | {"SLURM_CONF": str(configuration)}

        def start(name, *words):
            program = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
            log = stack.enter_context((home / f"{name}.log").open("w"))
            daemon = subprocess.Popen([program, *words], env=environment, stdout=log, stderr=log)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{k}={home / v}" for k, v in files.items()))
        wait_for((home / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node1")
        wait_for(
            lambda: "idle\n" in run("sinfo", "-h", "-o", "%T", env=environment, code=None).stdout
        )
        yield configuration


@pytest.fixture(autouse=True)
def on_cluster(cluster, private_folder, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", str(cluster))


def saved():
    with history.opened(Path("history.sqlite")) as store:
        return [(s.site, [point.verdict for point in store.points(s)]) for s in store.series()]


def test_run_goes_to_every_node():
    fake_build()
    assert "on node1" in perf("run", "--slurm", "--sizes", "2k", "--json", "out.json").stdout
    assert read_json("out-node1-fake-0.json")["results"][0]["size"] == 2048
    assert saved() == [("node1", ["ok"])]
    assert "no node node9" in perf("run", "--slurm", "--nodes", "node9", code=2).stderr


def test_lost_and_refused_jobs_are_reported_and_the_rest_are_kept():
    fake_build()
    run("scontrol", "update", "PartitionName=second", "State=DOWN")
    try:
        words = ["run", "--slurm", "--partitions", "first,absent,second"]
        driver = subprocess.Popen([*PERF_PY, *words], stdout=subprocess.PIPE, text=True)
        submitted = [driver.stdout.readline().split() for _ in range(2)]
        run("scancel", submitted[1][2])
        said = driver.communicate()[0]
    finally:
        run("scontrol", "update", "PartitionName=second", "State=UP")
    assert driver.returncode == 4
    assert "lost: second" in said
    assert "lost: absent: Slurm refused it" in said
    assert saved() == [("node1", ["ok"])]


def test_nightly_compares_within_the_job_and_reports_from_here():
    fake_project.start()
    perf("nightly", "--slurm", "--nodes", "node1")
    fake_project.commit(scale=1.2)
    perf(
        "nightly",
        "--slurm",
        "--partitions",
        "second",
        "--report",
        "site",
        "--json",
        "out.json",
        code=1,
    )
    assert read_json("out.json")["verdicts"][0]["method"] == "lockstep"
    assert saved() == [("node1", ["new", "slower"])]
    assert "fake-0 on node1" in Path("site/index.html").read_text()


def test_a_job_in_a_hidden_partition_is_free_of_the_job_that_submits_it(monkeypatch):
    real = fake_build("real")
    report = f"env > {Path('seen').absolute()}; scontrol show job $SLURM_JOB_ID >> seen"
    script(
        "build/perf/perf_fake",
        "# clperf-harness-protocol",
        f'case "$*" in *--serve*) {report};; esac',
        f'exec {real.absolute()} "$@"',
    )
    enclosing = {
        "SLURM_JOB_ID": "999",
        "SLURM_NTASKS": "64",
        "SLURM_MEM_PER_CPU": "100000",
        "SRUN_CPUS_PER_TASK": "64",
        "CUDA_VISIBLE_DEVICES": "7",
        "SBATCH_PARTITION": "absent",
        "SQUEUE_PARTITION": "first",
    }
    for name, value in enclosing.items():
        monkeypatch.setenv(name, value)
    run("scontrol", "update", "PartitionName=second", "Hidden=YES")
    try:
        perf("run", "--slurm", "--nodes", "node1", "--partitions", "second")
    finally:
        run("scontrol", "update", "PartitionName=second", "Hidden=NO")
    assert saved() == [("node1", ["ok"])]
    assert "CUDA_VISIBLE_DEVICES" not in Path("seen").read_text()
    assert "Partition=second" in Path("seen").read_text()
    (submitted,) = Path("build/slurm").glob("*/node1/*_submission.sh")
    assert "#SBATCH --mem=0\n" in submitted.read_text()


def test_a_drained_node_is_lost_at_once():
    fake_build()
    run("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=bad fan")
    try:
        for words in ([], ["--partitions", "first"]):
            said = perf("run", "--slurm", *words, code=4).stdout
            assert "no job was submitted: node1 is drain" in said
            assert "(bad fan)" in said
    finally:
        run("scontrol", "update", "NodeName=node1", "State=RESUME")
