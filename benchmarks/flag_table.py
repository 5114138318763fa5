"""Ask real Kubernetes programs which release first refuses each flag, for schemas/removed-flags.json.

    python benchmarks/flag_table.py RELEASES

RELEASES holds a folder for each release, such as 1.31.4/bin/kubelet. `--help` hides deprecated flags, so each flag that
the newest help lacks is tried. A second, made-up flag follows it, so no program gets past reading its arguments.
"""

import json
import re
import subprocess
import sys
from bisect import bisect_left
from pathlib import Path

PROGRAMS = ("kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
# Gone or hidden before the oldest release at hand, and still met in old configurations.
OLDER = """allow-privileged api-servers cadvisor-port require-kubeconfig host-network-sources host-pid-sources
host-ipc-sources configure-cbr0 reconcile-cidr network-plugin-dir experimental-bootstrap-kubeconfig containerized
insecure-port insecure-bind-address port address basic-auth-file kubelet-https enable-swagger-ui tls-ca-file
experimental-encryption-provider-config resource-container service-account-api-audiences etcd-quorum-read
horizontal-pod-autoscaler-use-rest-clients pod-eviction-timeout enable-taint-manager master-service-namespace
keep-terminated-pod-volumes non-masquerade-cidr target-ram-mb deleting-pods-qps experimental-cluster-signing-duration"""


def output(program, *arguments):
    done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60, check=False)
    return done.stdout + done.stderr


def listed(program):
    return set(re.findall(r"(?m)^ +(?:-\w, )?--([a-z][\w-]*)", output(program, "--help").replace("_", "-")))


def refuses(program, flag):
    return f"unknown flag: --{flag}\n" in output(program, f"--{flag}=1", "--no-such-flag").replace('"', "\n")


def removed(releases, name):
    programs = [release / "bin" / name for release in releases]
    helps = [listed(program) for program in programs]
    table = {}
    for flag in sorted(set(OLDER.split()).union(*helps) - helps[-1]):
        last_listed = max((index for index, flags in enumerate(helps) if flag in flags), default=-1)
        first = bisect_left(programs, True, last_listed + 1, key=lambda program, flag=flag: refuses(program, flag))
        if first < len(programs):
            table.setdefault(releases[first].name.rpartition(".")[0], []).append(flag)
    return {release: table[release] for release in sorted(table)}


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    folders = sorted(Path(sys.argv[1]).glob("1.*"), key=lambda path: [int(part) for part in path.name.split(".")])
    print(json.dumps({name: removed(folders, name) for name in PROGRAMS}, indent=1))
