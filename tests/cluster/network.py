"""Test hosts on a private network with no route out.

Each host has its own network, process table, name and disk (at /srv), and cannot see the others'.
The namespaces have no names and end with their first process, which ends when pytest does.
"""

import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

DISK = "/srv"
NAMES = ("client", "head", "store", "worker1", "worker2", "worker3")
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(NAMES, 2)}
_NAMESPACES = ("--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc")


def _hold(namespaces, setup):
    """Make namespaces that last until the returned process's input is closed."""
    script = f"set -e; ip link set lo up; {setup}; echo ready; cat; exit"
    command = ["unshare", *namespaces, "sh", "-c", script]
    holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert holder.stdout.readline() == "ready\n"
    return holder


def _release(holder):
    holder.stdin.close()
    holder.stdout.close()
    holder.wait(60)


class Network:
    def __init__(self, folder):
        self.folder, self.hosts, self._links = folder, {}, 0
        lines = ["127.0.0.1 localhost", *(f"{ADDRESSES[name]} {name}" for name in NAMES)]
        (folder / "hosts").write_text("\n".join(lines) + "\n")
        (folder / "disks").mkdir()
        self._hub = _hold(["--net"], "ip link add hub type bridge; ip link set hub up")

    def inside(self, *command):
        return ["nsenter", f"--target={self._hub.pid}", "--net", *map(str, command)]

    def boot(self, name):
        """Switch a host on, after switching it off if it was on. Its disk stays."""
        self.switch_off(name)
        host = self.hosts[name] = Host(name, self.folder)
        self._links += 1
        # The hardware address stays, so that neighbours find a host again at once.
        link, hardware = f"link{self._links}", f"02:00:00:00:00:0{NAMES.index(name)}"
        plug = (
            f"ip link add {link} type veth peer name eth0 address {hardware} "
            f"netns {host.holder.pid} && ip link set {link} master hub up"
        )
        subprocess.run(self.inside("sh", "-c", plug), check=True)
        host.check("sh", "-c", f"ip addr add {ADDRESSES[name]}/24 dev eth0 && ip link set eth0 up")
        assert "default" not in host.check("ip", "route")
        return host

    def switch_off(self, *names):
        """Kill every process of these hosts at once, as a power cut would."""
        for name in names:
            if host := self.hosts.pop(name, None):
                _release(host.holder)
                for process in host.started:
                    process.wait(60)

    def close(self):
        self.switch_off(*NAMES)
        _release(self._hub)


class Host:
    def __init__(self, name, folder):
        self.name, self.disk, self.started = name, folder / "disks" / name, []
        (self.disk / "home").mkdir(parents=True, exist_ok=True)
        (self.disk / "home/ray_bootstrap_config.yaml").write_text("{}")
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": f"{DISK}/home",
            "TMPDIR": DISK,
            "RAY_TMPDIR": DISK,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
            "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": "200000000",
            "AWS_EC2_METADATA_DISABLED": "true",
            "PYTHONUNBUFFERED": "1",
            "COLUMNS": "160",
        }
        disk, shared = shlex.quote(str(self.disk)), shlex.quote(str(folder))
        setup = (
            f"echo {name} > /proc/sys/kernel/hostname; mount --bind {shared}/hosts /etc/hosts; "
            "[ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf; "
            f"mount --bind {disk} {DISK}; mount -t tmpfs none {shared}/disks; "
            "mount -t tmpfs none /dev/shm"
        )
        self.holder = _hold(_NAMESPACES, setup)

    def inside(self, *command):
        pid = self.holder.pid
        entry = ["--net", "--mount", "--uts", f"--pid=/proc/{pid}/ns/pid_for_children"]
        return ["nsenter", f"--target={pid}", *entry, "env", "-C", DISK, *map(str, command)]

    def run(self, *command, timeout=240, **variables):
        environment = self.environment | variables
        return subprocess.run(
            self.inside(*command),
            env={key: value for key, value in environment.items() if value is not None},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def check(self, *command, **variables):
        ended = self.run(*command, **variables)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    def processes(self, name=""):
        """Those that run on this host, with `name` in theirs."""
        own, found = Path(f"/proc/{self.holder.pid}/ns/pid_for_children").readlink(), []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                is_here = Path(f"/proc/{process.pid}/ns/pid").readlink() == own
                if is_here and name in process.name() and process.cmdline():
                    found.append(process)
        return found

    def start(self, *command, log="service.log", **variables):
        with (self.disk / log).open("w") as file:
            process = subprocess.Popen(
                self.inside(*command),
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        self.started.append(process)
        return process
