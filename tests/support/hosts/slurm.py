"""Real Slurm with two nodes. One cluster serves all the tests of a process, one after another."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from hosts.processes import (
    SYSTEM_PATH,
    missing_program,
    port_of,
    reserve_port,
    start_server,
    stop_server,
    wait_until,
    write_script,
)

NODES = ("n1", "n2")
# `urgent` takes the nodes of the others' jobs, and those of `lenient` after a warning.
CONFIG = """\
ClusterName=test
SlurmctldHost=localhost({address})
SlurmctldPort={ports[0]}
# A job's MASTER_PORT follows from its id, and other clusters share this machine.
FirstJobId={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
MessageTimeout=5
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/completed.txt
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=DEFAULT CPUs=4 RealMemory=4000 Gres=gpu:t4:2
NodeName=n1 NodeHostname=localhost NodeAddr={address} Port={ports[1]}
NodeName=n2 NodeHostname=localhost NodeAddr={address} Port={ports[2]}
PartitionName=main Nodes=ALL Default=YES MaxTime=1-0
PartitionName=lenient Nodes=ALL GraceTime=60 PreemptMode=CANCEL
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


@functools.cache
def own_address():
    """Slurm listens where the machine's name leads, so that must be a loopback address."""
    for line in Path("/etc/hosts").read_text().splitlines():
        address, *names = line.partition("#")[0].split() or [""]
        if socket.gethostname() in names:
            return address if address.startswith("127.") else None
    return None


class Daemons:
    def __init__(self):
        # munged wants a socket that all users can reach, which no folder of pytest's is.
        self.folder = Path(tempfile.mkdtemp(prefix="jobctl-slurm-"))
        self.folder.chmod(0o755)
        self.env = {"PATH": SYSTEM_PATH, "SLURM_CONF": str(self.folder / "slurm.conf")}
        self.running = {}
        atexit.register(self.close)
        (self.folder / "state").mkdir()
        self.reservations = [reserve_port(own_address()) for _ in range(3)]
        ports = list(map(port_of, self.reservations))
        config = CONFIG.format(folder=self.folder, address=own_address(), ports=ports)
        (self.folder / "slurm.conf").write_text(config)
        for card in range(2):  # Slurm takes any device for a card
            (self.folder / f"gpu{card}").symlink_to(["/dev/null", "/dev/zero"][card])
        (self.folder / "gres.conf").write_text(f"Name=gpu Type=t4 File={self.folder}/gpu[0-1]\n")
        self.command("mungekey", "--create", "--keyfile", self.folder / "munge.key")
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.start("munge", "munged", "-F", "--force", f"--socket={self.folder}/munge.sock", *files)
        wait_until((self.folder / "munge.sock").exists, self.logs)
        self.start_controller()
        for node in NODES:
            self.start(node, "slurmd", "-D", "-N", node)
        self.make_ready()

    def start(self, name, *argv):
        self.running[name] = start_server(argv, self.folder / f"{name}.log", self.env)

    def start_controller(self):
        self.start("controller", "slurmctld", "-D")

    def stop(self, name):
        stop_server(self.running.pop(name))

    def command(self, *argv, check=True):
        done = subprocess.run(argv, env=self.env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0 or not check, f"{argv}: {done.stderr}"
        return done.stdout.strip()

    def logs(self):
        return "\n".join(log.read_text()[-2000:] for log in self.folder.glob("*.log"))

    def make_ready(self):
        def is_idle():
            listing = self.command("sinfo", "-hN", "-p", "main", "-o", "%N %t", check=False)
            states = dict(line.split() for line in listing.splitlines())
            for node in (n for n, state in states.items() if state.startswith(("down", "drain"))):
                self.command("scontrol", "update", f"NodeName={node}", "State=RESUME", check=False)
            return list(states.values()) == ["idle"] * len(NODES)

        if "controller" not in self.running:
            self.start_controller()
        self.command("scancel", "--user=root")
        wait_until(is_idle, self.logs)

    def close(self):
        for name in reversed(list(self.running)):
            self.stop(name)
        for reservation in self.reservations:
            reservation.close()
        shutil.rmtree(self.folder, ignore_errors=True)


shared_daemons = functools.cache(Daemons)


class SlurmCluster:
    @staticmethod
    def why_unavailable():
        if os.geteuid() != 0:
            return "Slurm's daemons need root"
        if not own_address():
            return "Slurm would listen beyond loopback: /etc/hosts must map this host to 127.x.x.x"
        packages = {"munged": "munge", "sbatch": "slurm-client"}
        return missing_program({**packages, "slurmctld": "slurmctld", "slurmd": "slurmd"})

    def __init__(self, folder):
        self.folder = Path(folder)
        self.dir = self.folder / "dir"

    def __enter__(self):
        self.daemons = shared_daemons()
        self.command = self.daemons.command
        self.env = {"SLURM_CONF": self.daemons.env["SLURM_CONF"]}
        return self

    def __exit__(self, *_):
        self.daemons.make_ready()

    def settings(self):
        scratch = str(self.folder / "scratch")
        return {"type": "slurm", "dir": str(self.dir), "scratch": scratch, "squeue_interval": "1s"}

    def install_tools(self, folder):
        self.tools = folder

    def wrap(self, program, script):
        """Puts a script before one of Slurm's commands, which it can call as `real`."""
        real = shutil.which(program, path=SYSTEM_PATH)
        write_script(self.tools / program, f'real() {{ {real} "$@"; }}\n{script}')

    def field(self, job, name):
        return self.command("squeue", "-h", "-t", "all", "-j", job, "-O", f"{name}:")

    def jobs_with(self, comment_end):
        """The state of each job with such a comment, by its id."""
        listing = self.command("squeue", "-h", "-t", "all", "-o", "%i %T %k").splitlines()
        return dict(line.split()[:2] for line in listing if line.endswith(comment_end))

    def occupy(self, partition):
        """Asks for every core."""
        options = ["--parsable", "-N2", "--exclusive", "-o", "/dev/null", "-p", partition]
        return self.command("sbatch", *options, "--wrap", "exec sleep 600")
