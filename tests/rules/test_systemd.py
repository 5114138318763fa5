from pathlib import Path
from textwrap import indent

import pytest

START = "ExecStart=/usr/bin/web"


def service(lines, unit=""):
    return f"[Unit]\n{unit}\n[Service]\n{lines}\n"


def machine(units, *commands):
    files = (
        f"  - path: /etc/systemd/system/{name}\n    content: |\n{indent(body, ' ' * 6)}\n"
        for name, body in units.items()
    )
    return f"#cloud-config\nwrite_files:\n{''.join(files)}runcmd:\n" + "".join(
        f"  - {line}\n" for line in ("systemctl daemon-reload", *commands)
    )


@pytest.mark.parametrize(
    ("lines", "rule", "covered"),
    [
        (f"Restart: always\n{START}", "malformed-unit-line", "Restart: always"),
        (f"{START}\n[Install] # boot\nWantedBy=multi-user.target", "malformed-unit-line", "[Install] # boot"),
        (f"{START} \\ \n  --a=1 \\ \n  --b=2", "broken-continuation", "\\"),
        (f"{START} \\\n\n  --a=1", "broken-continuation", "--a=1"),
        (f"{START} \\\nRestart=always", "broken-continuation", "Restart="),
        (f"{START}\nUser=web # not root", "inline-unit-comment", "# not root"),
        (f"{START} # > 5% | x", "inline-unit-comment", "# > 5% | x"),
        (f"{START}\n[Timer]\nOnBootSec=1", "ignored-section", "[Timer]"),
        ("Execstart=/usr/bin/web", "unknown-directive", "Execstart"),
        (f"{START}\nStartLimitIntervalSec=0", "unknown-directive", "StartLimitIntervalSec"),
        (f'{START}\nRestart="always"', "invalid-unit-value", '"always"'),
        (f"{START}\nRestartSec=5secs", "invalid-unit-value", "5secs"),
        (f"{START}\nMemoryMax=1GB", "invalid-unit-value", "1GB"),
        (f"{START}\nLimitNOFILE=unlimited", "invalid-unit-value", "unlimited"),
        (f"{START}\nStandardOutput=/var/log/web", "invalid-unit-value", "/var/log/web"),
        (f"{START}\nWorkingDirectory=~/web", "invalid-unit-value", "~/web"),
        (f"{START}\nRuntimeDirectory=/run/web", "invalid-unit-value", "/run/web"),
        (f"{START}\nUser=web:web", "invalid-unit-value", "web:web"),
        (f"{START}\nAmbientCapabilities=CAP_KILL NET_ADMIN", "invalid-unit-value", "NET_ADMIN"),
        (f"{START}\nCapabilityBoundingSet=CAP_KILL,CAP_CHOWN", "invalid-unit-value", "CAP_KILL,CAP_CHOWN"),
        (f"{START}\nRestrictAddressFamilies=AF_UNI", "invalid-unit-value", "AF_UNI"),
        (f"{START}\nSystemCallFilter=~@priviledged", "invalid-unit-value", "~@priviledged"),
        (f"{START}\nSystemCallArchitectures=amd64", "invalid-unit-value", "amd64"),
        (f"{START}\nSystemCallErrorNumber=deny", "invalid-unit-value", "deny"),
        (f"{START}\nRestrictNamespaces=network", "invalid-unit-value", "network"),
        (f"{START}\nProtectHostname=strict", "invalid-unit-value", "strict"),
        (f"{START}\nDeviceAllow=/dev/kvm rwx", "invalid-unit-value", "/dev/kvm rwx"),
        (f"{START}\nSyslogFacility=local8", "invalid-unit-value", "local8"),
        (f"{START}\nCPUSchedulingPolicy=realtime", "invalid-unit-value", "realtime"),
        (f"{START}\nCPUAffinity=cpu0", "invalid-unit-value", "cpu0"),
        (f"{START}\nLimitCPU=unlimited", "invalid-unit-value", "unlimited"),
        (f"{START}\nPassEnvironment=A=1", "invalid-unit-value", "A=1"),
        (f'{START}\nStateDirectory=web "a', "invalid-unit-value", '"a'),
        (f"{START}\n[Unit]\nWants=db@%i.servce", "invalid-unit-value", "db@%i.servce"),
        (f"Type=one-shot\n{START}\n{START}", "invalid-unit-value", "one-shot"),
        (f"{START}\nEnvironment=URL=a%20b", "unescaped-percent", "%2"),
        ("ExecStart=/bin/sh -c 'echo $(date +%Y-%m-%d)'", "unescaped-percent", "%Y"),
        (f"{START} 2>&1", "shell-syntax-without-shell", "2>&1"),
        (f"{START} && /usr/bin/next", "shell-syntax-without-shell", "&&"),
        (f'{START} --ip="$(hostname -i)"', "shell-syntax-without-shell", "$("),
        ("ExecStart=/bin/sh -c 'web' >/var/log/web", "shell-syntax-without-shell", ">/var/log/web"),
        ("ExecStart=cd /srv", "shell-syntax-without-shell", "cd"),
        ("ExecStart=PORT=1 /usr/bin/web", "shell-syntax-without-shell", "PORT"),
        (f"ExecStartPre=/bin/rm -f /run/web/*\n{START}", "shell-syntax-without-shell", "*"),
        (f'{START} "a', "invalid-exec-line", '"'),
        ('ExecStart="/usr/bin/web --a"', "invalid-exec-line", "/usr/bin/web --a"),
        ("Environment=DIR=/opt\nExecStart=${DIR}/web", "invalid-exec-line", "${DIR}/web"),
        (f"Environment=DIR=/opt\n{START} $DIR/conf", "unexpanded-variable", "$DIR"),
        (f"{START} --port=${{PORT:-80}}", "unexpanded-variable", "${PORT:-"),
        (f"Environment=PATH=$PATH:/opt/bin\n{START}", "unexpanded-variable", "$PATH"),
        ("ExecStart=/bin/sh -c 'for f in a b; do echo ${f}; done'", "unexpanded-variable", "${f}"),
        (f"Environment=A=b c\n{START}", "invalid-unit-environment", "c"),
        (f'Environment="A=b\n{START}', "invalid-unit-environment", '"'),
        (f"{START}\n{START}", "repeated-exec-start", "ExecStart"),
        (f"{START} ; /usr/bin/next", "repeated-exec-start", "/usr/bin/next"),
        ("Restart=always", "unloadable-unit", "[Service]"),
        (f"Type=dbus\n{START}", "unloadable-unit", "[Service]"),
    ],
)
def test_one_fault_gives_one_finding(lint, lines, rule, covered):
    result = lint(service(lines), "web.service")
    assert set(result.shown) == {rule}
    assert result.covered(rule)[0] == covered


@pytest.mark.parametrize(
    "lines",
    [
        f"{START} \\\n--a=1 \\\n# off: --b \\\n  --c",
        f"{START} --color '#fff' --tag=a#b",
        f"{START} --load 90% %i %% %H",
        f"{START} '>' \"a | b\" --match=a|b *.example.org",
        "ExecStart=/bin/sh -c 'a | b > c && d=$(e); echo $d $${d} ${d:-x}'",
        "ExecStart=/usr/bin/ssh host uptime | wc",
        "ExecStart=/usr/bin/find /tmp -name *.tmp -exec rm {} \\;",
        "ExecStart=|web | tee /var/log/web",
        "ExecStart=-@web name",
        "ExecStart=%h/bin/web",
        "ExecStart=/bin/sh -c 'date +%%s; echo %H'",
        f"Environment=A=1\n{START} $A ${{A}} x${{A}} $$A --price=$5",
        f'Environment="NAME=two words" "OPTS=-a -b"\n{START} ${{NAME}} --java-opts ${{OPTS}}',
        f'Environment=A="b c" HASH=$2a$10$abc\n{START}',
        f"Type=oneshot\n{START}\n{START}",
        f"{START}\nExecStart=\n{START}",
        "RemainAfterExit=yes\nExecStop=/usr/bin/web stop",
        f"{START}\nRestartSec=1min 30s\nMemoryMax=80%\nLimitNOFILE=1024:infinity\nProtectHome=read-only\nPrivateTmp=True",
        f"{START}\nEnvironmentFile=-/etc/default/%p\nWorkingDirectory=~\nStandardOutput=append:/var/log/web",
        f'{START}\nAmbientCapabilities=~cap_net_admin 12 "CAP_KILL"\nCapabilityBoundingSet=~\nCapabilityBoundingSet=',
        f"{START}\nRestrictAddressFamilies=~ af_inet AF_INET6\nRestrictNamespaces=~user net\nDeviceAllow=char-rtc r",
        f"{START}\nSystemCallFilter=~@mount:EPERM read:5 @of-a-later-release mount chown\nSystemCallErrorNumber=kill",
        f"{START}\nCPUAffinity=0-3,5 7\nLimitCPU=1h:infinity\n[Unit]\nWants=db@%i.service %i %p.%i",
        f"{START}\nRestartMode=direct\nPrivatePIDs=yes\nX-Owner=me\n[X-Fleet]\nGlobal=true",
    ],
)
def test_sound_services_are_left_alone(lint, lines):
    assert not lint(service(lines), "web.service").shown


@pytest.mark.parametrize(
    ("event", "valid"),
    [
        *(
            (event, True)
            for event in (
                "daily",
                "Mon..Fri 9:00",
                "*:0/15",
                "*-*-* 4:00:00 Europe/Berlin",
                "Sat,Sun",
                "*-02~03",
                "weekly UTC",
            )
        ),
        *(
            (event, False)
            for event in ("*/5 * * * *", "@daily", "25:00", "5min", "*:*/5", "daily 03:00", "2030-13-01", "3:00 AM")
        ),
    ],
)
def test_calendar_events(lint, event, valid):
    assert bool(lint(f"[Timer]\nOnCalendar={event}\n", "job.timer").of("invalid-unit-value")) is not valid


@pytest.mark.parametrize(
    ("unit", "rule"),
    [
        ("After=docker", "invalid-unit-value"),
        ("After=a.service,b.service", "invalid-unit-value"),
        ("Wants=network-online.target", "requires-without-after"),
        ("After=netwrok.target", "misspelt-unit-dependency"),
        ("After=network-online.service", "misspelt-unit-dependency"),
        ("Before=sysinit.target", "ordering-cycle"),
        ("Before=sysinit.target\nDefaultDependencies=no", None),
        ("After=cloud-final.service multi-user.target", None),
        ("After=etcd2.service sshd.service syslog.target network.service", None),
        ("Requires=docker.service", None),
        ("After=network-online.target docker.service\nRequires=docker.service", None),
    ],
)
def test_dependencies(lint, unit, rule):
    result = lint(service(f"{START}\n[Install]\nWantedBy=multi-user.target", unit), "web.service")
    assert set(result.shown) == ({rule} if rule else set())


def test_a_cycle_is_reported_once_with_its_other_end(lint):
    units = {"a.service": service(START, "After=b.service"), "b.service": service(START, "After=a.service")}
    (finding,) = lint(machine(units)).of("ordering-cycle")
    assert finding["severity"] == "error"
    assert len(finding["related"]) == 1


@pytest.mark.parametrize(("ordering", "reported"), [("", True), ("Before=web.service", False)])
def test_a_required_job_must_be_ordered_from_either_side(lint, ordering, reported):
    units = {
        "web.service": service(START, "Requires=prepare.service"),
        "prepare.service": service(f"Type=oneshot\n{START}", ordering),
    }
    assert bool(lint(machine(units)).of("requires-without-after")) is reported


@pytest.mark.parametrize(
    ("drop_in", "reported"), [(START, True), (f"ExecStart=\n{START}", False), (f"Type=oneshot\n{START}", False)]
)
def test_drop_ins_are_merged(lint, drop_in, reported):
    units = {"web.service": service(START), "web.service.d/10.conf": f"[Service]\n{drop_in}"}
    assert bool(lint(machine(units)).of("repeated-exec-start")) is reported


def test_install_may_come_from_a_drop_in(lint):
    units = {"web.service": service(START), "web.service.d/10.conf": "[Install]\nWantedBy=multi-user.target"}
    assert not lint(machine(units, "systemctl enable web")).of("enable-without-install")


@pytest.mark.parametrize(("install", "reported"), [("", True), ("DefaultInstance=1", False)])
def test_enabling_a_template(lint, install, reported):
    units = {"web@.service": service(f"{START}\n[Install]\nWantedBy=multi-user.target\n{install}")}
    assert bool(lint(machine(units, "systemctl enable web@.service")).of("template-unit-without-instance")) is reported


def test_unmasking_lifts_the_mask(lint):
    units = {"web.service": service(START, "Requires=db.service")}
    assert lint(machine(units, "systemctl mask db")).of("required-unit-masked")
    assert not lint(machine(units, "systemctl mask db", "systemctl unmask db")).of("required-unit-masked")


def test_a_timer_for_a_service_of_the_image_is_left_alone(lint):
    units = {"fstrim.timer": "[Timer]\nOnCalendar=daily", "other.service": service(START)}
    assert not lint(machine(units)).of("trigger-without-service")


def test_a_dash_in_a_mount_point_is_escaped(lint):
    mount = "[Mount]\nWhat=/dev/vdb\nWhere=/srv/my-data"
    assert (
        "srv-my\\x2ddata.mount" in lint(machine({"srv-my-data.mount": mount})).of("mount-name-mismatch")[0]["message"]
    )
    assert not lint(machine({"srv-my\\x2ddata.mount": mount})).of("mount-name-mismatch")


@pytest.mark.parametrize(
    ("line", "version", "rule"),
    [
        ("ExitType=cgroup", 249, "unknown-directive"),
        ("Type=notify-reload", 252, "invalid-unit-value"),
        ("CPUShares=2", 258, "deprecated-directive"),
    ],
)
def test_the_target_version_decides(lint, line, version, rule):
    unit = service(f"{START}\n{line}")
    assert not lint(unit, "web.service").shown
    assert set(lint(unit, "web.service", "--target", f"systemd={version}").shown) == {rule}


def test_network_files(lint):
    result = lint("[Match]\nName=eth0\n[Network]\nDHCP=yes\nGatway=192.0.2.1\n[DHCP]\nUseMTU=true\n", "10-eth0.network")
    assert result.covered("unknown-directive") == ["Gatway"]


@pytest.mark.parametrize(
    ("unit", "lines", "severity"),
    [
        ("User=web", START, "error"),
        ("Restart=always", START, "warning"),
        ("Restart=no", f"{START}\nRestart=no", "info"),
    ],
)
def test_a_misplaced_directive_is_as_grave_as_what_is_lost(lint, unit, lines, severity):
    assert [f["severity"] for f in lint(service(lines, unit), "web.service").of("unknown-directive")] == [severity]


@pytest.mark.parametrize(
    ("line", "bad"),
    [
        ("Address=192.0.2.300/24", True),
        ("Gateway=192.0.2.1/24", True),
        ("DHCP=always", True),
        ("Address=2001:db8::5/64\nGateway=192.0.2.1\nDHCP=ipv4\nAddress=$private_ipv4/24", False),
    ],
)
def test_values_in_a_network_file(lint, line, bad):
    assert lint(f"[Match]\nName=eth0\n[Network]\n{line}\n", "10-eth0.network").shown == ["invalid-unit-value"] * bad


def test_a_folded_unit_is_reported_once(lint):
    text = machine({"web.service": service(START).replace("[Unit]\n\n", "")}).replace("content: |", "content: >")
    assert lint(text).shown == ["folded-script"]


@pytest.mark.parametrize(
    ("name", "text", "covered"),
    [
        ("a.network", "[Network]\nDNS=192.0.2.1,192.0.2.2", ["192.0.2.1,192.0.2.2"]),
        ("a.network", "[Network]\nDNS=192.0.2.1:53%eth0#example.org [2001:db8::1]:53 2001:db8::1", []),
        ("a.network", "[Match]\nMACAddress=52:54:00:12:34:5g 5254.0012.3456", ["52:54:00:12:34:5g"]),
        ("a.network", "[Network]\nIPMasquerade=both\nLinkLocalAddressing=v6", ["v6"]),
        ("a.network", "[Match]\nName=e*\n[DHCPv4]\nUseDNS=never\nRouteMetric=100", ["never"]),
        ("a.netdev", "[NetDev]\nName=br0\nKind=brige", ["brige"]),
        ("a.netdev", "[NetDev]\nName=sim0\nKind=netdevsim\nMACAddress=none", []),
        ("a.netdev", "[NetDev]\nName=br0", ["[NetDev]"]),
    ],
)
def test_values_of_network_files(lint, name, text, covered):
    result = lint(f"{text}\n", name)
    assert [result.text_at(finding) for finding in result.findings] == covered


def test_mending_a_name_keeps_the_sign_that_inverts_its_list(command):
    files = {"web.service": service(f"{START}\nSystemCallFilter=~@priviledged")}
    result = command(files, "lint", "--fix", "--unsafe-fixes")
    assert "SystemCallFilter=~@privileged\n" in (result.folder / "web.service").read_text()


@pytest.mark.parametrize(
    ("name", "program", "severity"),
    [("nginx", "nginx", "warning"), ("getty@tty1", "agetty", "warning"), ("clean-up", "touch", "info")],
)
def test_a_drop_in_for_a_unit_out_of_sight_may_extend_a_oneshot(lint, name, program, severity):
    result = lint(machine({f"{name}.service.d/10.conf": f"[Service]\nExecStart=/usr/bin/{program} -a"}))
    assert [finding["severity"] for finding in result.of("repeated-exec-start")] == [severity]


@pytest.mark.parametrize(("name", "severities"), [("backup", ["info"]), ("fstrim", [])])
def test_a_timer_alone_may_count_on_the_image(lint, name, severities):
    result = lint(machine({f"{name}.timer": "[Timer]\nOnCalendar=daily"}, f"systemctl start {name}.timer"))
    assert [finding["severity"] for finding in result.of("trigger-without-service")] == severities


@pytest.mark.parametrize("case", ["unit-out-of-sight.yaml", "drop-ins-for-many-units.yaml"])
def test_no_safe_fix_cancels_a_command_that_is_out_of_sight_or_beside_it(lint, case):
    text = (Path(__file__).parents[1] / "fixtures/lint/systemd-drop-ins" / case).read_text()
    findings = lint(text).of("repeated-exec-start")
    assert findings and not any(each["fix"] and each["fix"]["safe"] for each in findings)
