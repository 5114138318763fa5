"""Order, references and lock-outs: two lines that disagree."""

import pytest
from boot_files import config, file, runcmd, script, service, unit_file, verdict, write_files

SHOP = "users: [default, shop]"
SCRIPT = "#!/bin/sh\ndate"
WANTED = ("[Service]", "ExecStart=/bin/shop", "[Install]", "WantedBy=multi-user.target")
LATE = unit_file("late.service", "[Unit]", "After=cloud-final.service", "[Service]", "ExecStart=/bin/late")
FETCHED = "curl -f https://example.org/a | sh"
HASH = "$6$salt$" + "a" * 86


def bootcmd(*commands):
    return runcmd(*commands, key="bootcmd")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (config("packages: [nginx]", write_files(file("/etc/a", owner="root:nginx"))), "owner-not-yet-created: nginx"),
        (
            config(runcmd("useradd shop"), write_files(file("/etc/a", owner="shop", defer="true"))),
            "owner-not-yet-created: shop",
        ),
        (
            config(SHOP, write_files(file("/etc/a", owner="shop"), file("/etc/b", owner="shop"))),
            "owner-not-yet-created: shop",
        ),
        (config(write_files(file("/home/ubuntu/.vimrc"))), "home-written-before-user: /home/ubuntu/.vimrc"),
        (
            config(write_files(file("/opt/a.sh", SCRIPT, permissions="'0755'")), bootcmd("/opt/a.sh")),
            "used-before-written: /opt/a.sh",
        ),
        (script("echo a > /data/a", "mount /dev/vdb /data"), "file-hidden-by-mount: /data/a"),
        (script("systemctl start nginx", "apt-get install -y nginx"), "command-before-package: systemctl start nginx"),
        (
            config(write_files(unit_file("shop.service", *WANTED)), runcmd("systemctl enable shop")),
            "unit-never-started: shop",
        ),
        (config(write_files(LATE), runcmd("systemctl start late")), "cloud-init-deadlock: late"),
        (config(write_files(file("/opt/setup.sh", SCRIPT)), runcmd("bash /opt/setup")), "misspelt-path: /opt/setup"),
        (
            config(write_files(file("/opt/setup.sh", SCRIPT)), runcmd("cd /opt && ./setup.sh")),
            "script-not-executable: ./setup.sh",
        ),
        (
            config(write_files(file("/opt/a.sh", SCRIPT), unit_file("a.service", "[Service]", "ExecStart=/opt/a.sh"))),
            "script-not-executable: /opt/a.sh",
        ),
        (config("users: [default, deployer]", runcmd("chown deplyer /srv")), "misspelt-name: deplyer"),
        (
            config(
                write_files(unit_file("shop-web.service", "[Service]", "ExecStart=/bin/a")),
                runcmd("systemctl start shop_web"),
            ),
            "misspelt-name: shop_web",
        ),
        (
            config(runcmd("iptables -A INPUT -p tcp --dport 80 -j ACCEPT", "iptables -P INPUT DROP")),
            "firewall-blocks-ssh: iptables -P INPUT DROP",
        ),
        (
            config(
                write_files(file("/etc/ssh/sshd_config.d/a.conf", "Port 2222")),
                runcmd("ufw allow 22", "ufw --force enable"),
            ),
            "firewall-blocks-ssh: ufw --force enable",
        ),
        (config("groups: [shop]", SHOP), "user-named-after-group: shop"),
    ],
)
def test_found(lint, files, expected):
    assert verdict(lint(files)) == [expected]


@pytest.mark.parametrize(
    "files",
    [
        config(write_files(file("/etc/a", owner="shop"))),
        config(write_files(file("/etc/a", owner="www-data:adm")), "packages: [nginx]"),
        config(
            SHOP,
            write_files(
                file("/etc/a", owner="shop"),
                unit_file("a.service", "[Unit]", "Wants=gcr-online.target", "[Service]", "ExecStart=/bin/a"),
            ),
        ),
        config(SHOP, bootcmd("useradd shop"), write_files(file("/etc/a", owner="shop"))),
        config(SHOP, bootcmd(FETCHED), write_files(file("/etc/a", owner="shop"))),
        config("coreos: {}", "users: [{name: shop}]", write_files(file("/etc/a", owner="shop"))),
        config(SHOP, write_files(file("/home/shop/a")), runcmd("chown -R shop /home/shop")),
        config(write_files(file("/opt/a.sh", SCRIPT)), bootcmd("[ -f /opt/a.sh ] && sh /opt/a.sh")),
        config(write_files(file("/etc/hosts")), bootcmd("cat /etc/hosts")),
        script("mount /dev/vdb /data", "echo a > /data/a"),
        script("echo a > /database/a", "mount /dev/vdb /data"),
        script("curl -fO https://example.org/a", "apt-get install -y curl"),
        script("command -v docker || apt-get install -y docker.io"),
        config(write_files(unit_file("shop.service", *WANTED)), runcmd(FETCHED)),
        config(
            write_files(unit_file("shop.service", *WANTED)),
            runcmd("systemctl enable shop"),
            "power_state: {mode: reboot}",
        ),
        config(
            write_files(unit_file("shop.service", *WANTED), unit_file("shop.timer", "[Timer]", "OnCalendar=daily")),
            runcmd("systemctl start shop.timer"),
        ),
        config(write_files(LATE), runcmd("systemctl start --no-block late")),
        config(write_files(LATE), runcmd("systemctl start late &")),
        service("ExecStart=/usr/bin/cloud-init status --wait"),
        config(write_files(file("/opt/step1.sh", SCRIPT)), runcmd("sh /opt/step2.sh")),
        config(write_files(file("/opt/setup.sh", SCRIPT)), runcmd(FETCHED, "sh /opt/set-up.sh")),
        config(write_files(file("/opt/a.sh", SCRIPT)), runcmd("chmod +x /opt/*.sh", "/opt/a.sh")),
        config(write_files(file("/opt/a.sh", SCRIPT)), runcmd("sh /opt/a.sh", ". /opt/a.sh")),
        config("users: [default, web1]", runcmd("chown web2 /srv")),
        config(write_files(file("/etc/a", "a"), file("/etc/a", "a"))),
        config("ssh_authorized_keys: ['${key}']", "users:\n  - name: ops\n    ssh_authorized_keys: ['${key}']"),
        config("ssh_authorized_keys: ['${key}']", "disable_root: false", "users: [ops]"),
        config(f"users:\n  - name: ops\n    passwd: {HASH}\n    lock_passwd: true"),
        config("users:\n  - name: ops\n    groups: [ops]\n    primary_group: ops"),
        config(runcmd("ufw --force enable", "ufw limit ssh")),
        config(runcmd("ufw allow from 10.0.0.0/8", "ufw --force enable")),
        config(runcmd("ufw allow ${port}/tcp", "ufw --force enable")),
        config(runcmd("iptables -A INPUT -p tcp -m multiport --dports 22,80 -j ACCEPT", "iptables -A INPUT -j DROP")),
        config(runcmd("firewall-cmd --add-service=http")),
    ],
)
def test_left_alone(lint, files):
    assert verdict(lint(files)) == []


def test_both_places_are_named(lint):
    result = lint(config(SHOP, write_files(file("/etc/a", owner="shop"), file("/etc/b", owner="shop"))))
    assert [each["line"] for each in result.of("owner-not-yet-created")[0]["related"]] == [2, 9]


@pytest.mark.parametrize(
    "line", ["command -v yum && yum install -y a", "docker run a:1 yum install -y a", "ssh a yum install -y a"]
)
def test_a_package_manager_for_somewhere_else(lint, line):
    assert lint(script(line), "--target", "distro=ubuntu").shown == []
