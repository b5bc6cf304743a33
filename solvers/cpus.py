"""How many processes or threads can really run at once."""

import math
import os
from pathlib import Path


def usable_cpus(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs that affinity and cgroup quotas leave to this process."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [float(count or 1)]
    own = Path("/proc/self/cgroup")
    group = Path(own.read_text().rpartition("::")[2].strip().lstrip("/") if own.exists() else "")
    quotas = [[cgroups / level / "cpu.max"] for level in (group, *group.parents)]
    quotas.append([cgroups / "cpu/cpu.cfs_quota_us", cgroups / "cpu/cpu.cfs_period_us"])
    for files in quotas:
        try:
            quota, period = " ".join(file.read_text() for file in files).split()
        except OSError:
            continue
        if quota.isdecimal():
            limits.append(int(quota) / int(period))
    return max(1, math.floor(min(limits)))
