"""Flags, etcd, Kubernetes, Docker and ports."""

import pytest
from boot_files import config, file, runcmd, script, service, unit_file, verdict, write_files

LOCAL = "--listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379"
POD = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: a/b:1\n    command: [kube-apiserver, --v=1]\n    args: [%s]"
ONCE = ("Type=oneshot", "RemainAfterExit=yes")
DAEMON = "/etc/docker/daemon.json"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (script("kubelet --max-pods=1 --max-pods 2"), "conflicting-flag: --max-pods 2"),
        (script("kubelet --max_pods=1 --max-pods=2"), "conflicting-flag: --max-pods=2"),
        (script("kubelet --register-node --register-node=false"), "conflicting-flag: --register-node=false"),
        (script("sudo env A=1 sh -c 'mine --on=true --on=false'"), "conflicting-flag: --on=false"),
        (script('ssh a@b "kubelet --v=1 --v=2"'), "conflicting-flag: --v=2"),
        (script('gcloud compute ssh a --command "kubelet --v=1 --v=2"'), "conflicting-flag: --v=2"),
        (script("docker run --net host a/hyperkube:1 /hyperkube kubelet --v=1 --v=2"), "conflicting-flag: --v=2"),
        (script("docker run --name a --name b c:1"), "conflicting-flag: --name b"),
        (config(write_files(file("/etc/kubernetes/manifests/a.yaml", POD % "--v=2"))), "conflicting-flag: --v=2"),
        (
            config(
                write_files(
                    file("/etc/k.env", "MORE=--v=2"),
                    unit_file(
                        "k.service", "[Service]", "EnvironmentFile=/etc/k.env", "ExecStart=/bin/kubelet --v=1 $MORE"
                    ),
                )
            ),
            "conflicting-flag: --v=2",
        ),
        (
            config(
                write_files(
                    unit_file("k.service", "[Service]", "ExecStart=/bin/kubelet --v=1 $MORE"),
                    unit_file("k.service.d/a.conf", "[Service]", "Environment=MORE=--v=2"),
                )
            ),
            "conflicting-flag: --v=2",
        ),
        (script("etcdctl put /app/leader a", "etcdctl del /app/leaders"), "etcd-key-mismatch: /app/leaders"),
        (
            script("curl -X PUT http://a:2379/v2/keys/app/leader -d value=1", "etcdctl watch /app/laeder"),
            "etcd-key-mismatch: /app/laeder",
        ),
        (
            script(
                """etcdctl set /coreos.com/network/config '{"Network": "10.1.0.0/16"}'""",
                "flanneld --etcd-prefix=/kube/net",
            ),
            "etcd-key-mismatch: /coreos.com/network/config",
        ),
        (
            service("Environment=ETCD_NAME=c", "ExecStart=/bin/etcd --initial-cluster a=http://a:2380,b=http://b:2380"),
            "etcd-name-not-in-cluster: c",
        ),
        (
            script("etcd --listen-client-urls http://127.0.0.1:2379"),
            "invalid-etcd-flags: --listen-client-urls http://127.0.0.1:2379",
        ),
        (
            script(f"etcd {LOCAL} &", "kube-apiserver --etcd-servers=https://127.0.0.1:2379"),
            "unreachable-endpoint: https://127.0.0.1:2379",
        ),
        (
            script(
                "docker run -d --net host quay.io/coreos/etcd:v3.5.1 etcd --listen-peer-urls https://127.0.0.1:2380"
            ),
            "etcd-tls-without-certificate: https://127.0.0.1:2380",
        ),
        (
            script("docker run -d registry.k8s.io/kube-apiserver:v1.28.1 kube-apiserver --insecure-port=0"),
            "removed-flag: --insecure-port=0",
        ),
        (
            script("kube-apiserver --insecure-bind-address=0.0.0.0"),
            "kube-insecure-api: --insecure-bind-address=0.0.0.0",
        ),
        (
            config(
                write_files(
                    file("/etc/rancher/k3s/config.yaml", "cluster-cidr: 10.42.0.0/15\nservice-cidr: 10.43.0.0/16")
                )
            ),
            "overlapping-ranges: 10.43.0.0/16",
        ),
        (
            config(
                write_files(
                    file(DAEMON, '{"labels": ["a=b"]}'),
                    unit_file(
                        "docker.service.d/a.conf", "[Service]", "ExecStart=", "ExecStart=/usr/bin/dockerd --label c=d"
                    ),
                )
            ),
            "docker-option-conflict: --label c=d",
        ),
        (
            config(write_files(unit_file("docker.socket.d/a.conf", "[Socket]", "ListenStream=2375"))),
            "docker-api-exposed: 2375",
        ),
    ],
)
def test_found(lint, files, expected):
    assert verdict(lint(files)) == [expected]


@pytest.mark.parametrize(
    "files",
    [
        script("kubelet --feature-gates=A=true --feature-gates=B=false --node-labels a=b --node-labels c=d"),
        script("docker run -e A=1 -e A=2 -v /a:/a -v /b:/b --name a c:1 tool --name b"),
        script("mine --level=1 --level=2"),
        script("kubelet --v=1 --v=1"),
        script('kubelet --v=1 --v="$LEVEL"'),
        script("if [ -f /a ]; then kubelet --v=1; else kubelet --v=2; fi"),
        script("echo kubelet --on=true --on=false"),
        config(
            write_files(
                unit_file("k.service", "[Service]", "ExecStart=/bin/kubelet --v=1"),
                unit_file("k.service.d/a.conf", "[Service]", "ExecStart=", "ExecStart=/bin/kubelet --v=2"),
            )
        ),
        script("etcdctl put /app/leader a", "etcdctl get /other/settings"),
        script("etcdctl put /app/one a", "etcdctl del --prefix /app/"),
        script("etcdctl put /app/node1 a", "etcdctl get /app/node2"),
        script('etcdctl put "/app/$(hostname)" a', "etcdctl get /app/leader"),
        service(*ONCE, "ExecStart=/bin/etcdctl set /app/%H/up 1", "ExecStop=/bin/etcdctl rm --recursive /app/%H"),
        script("""etcdctl set /kube/net/config '{"Network": "10.1.0.0/16"}'""", "flanneld --etcd-prefix=/kube/net/"),
        service("ExecStart=/bin/etcd --name %H --initial-cluster a=http://a:2380"),
        script('etcd --name c --initial-cluster "a=http://a:2380,$OTHERS"'),
        service("EnvironmentFile=/etc/etcd.env", "ExecStart=/bin/etcd --listen-peer-urls https://127.0.0.1:2380"),
        script(f"etcd {LOCAL} &", "kube-apiserver --etcd-servers=https://10.0.0.9:2379"),
        script(f"etcd {LOCAL} &", "etcdctl --endpoints http://localhost:2379 member list"),
        script("kube-apiserver --insecure-port=0"),
        script("docker run -d registry.k8s.io/kube-apiserver:v1.19.1 kube-apiserver --insecure-port=0"),
        script("kubelet --anonymous-auth=true --authorization-mode=Webhook"),
        script("kubeadm init --pod-network-cidr 10.244.0.0/16,fd00::/56 --service-cidr 10.96.0.0/12,fd01::/112"),
        script("k3s server --service-cidr 10.50.0.0/16 --cluster-dns 169.254.20.10"),
        script("dockerd -H tcp://127.0.0.1:2375"),
        script("dockerd --insecure-registry 10.0.0.0/8"),
        script(
            "docker run -d -p 127.0.0.1:80:80 a:1",
            "docker run -d -p 10.0.0.1:80:80 b:1",
            "docker run -d -p 80:80/udp c:1",
        ),
        script("docker run -d --name a -p 80:80 a:1", "docker stop a", "docker run -d -p 80:80 b:1"),
        config(write_files(file(DAEMON, '{"log-driver": "local"}')), runcmd("dockerd --debug &")),
    ],
)
def test_left_alone(lint, files):
    assert verdict(lint(files)) == []


def test_a_target_names_the_release(lint):
    files = script("kubelet --network-plugin=cni")
    assert [lint(files, "--target", f"kubernetes={each}").shown for each in ("1.23", "1.24")] == [[], ["removed-flag"]]


@pytest.mark.parametrize(
    "flags", ["-rm -name web -link db:db -p 80:80", "--rm --name=web -it", "-dp 80:80", "-e A=1 --restart always"]
)
def test_the_image_is_told_from_the_flags(lint, flags):
    assert lint(script(f"docker run {flags} nginx sh")).covered("unpinned-image") == ["nginx"]
