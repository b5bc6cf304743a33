"""`ray start --head` without the dashboard's process, which contacts hosts outside the cluster.

python3 -m sweep.cli.head [OPTIONS OF ray start]
"""

import sys

from sweep.execution import ray_internals

if __name__ == "__main__":
    sys.argv[:1] = ["ray", "start", "--head", "--include-dashboard=false"]
    with ray_internals.without_dashboard():
        ray_internals.find("command line")()
