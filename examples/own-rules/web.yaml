#cloud-config
packages:
  - docker.io
write_files:
  - path: /etc/systemd/system/web.service
    content: |
      [Unit]
      Requires=docker.service
      After=docker.service

      [Service]
      ExecStart=/usr/bin/docker run --rm -p 80:80 nginx:1.27

      [Install]
      WantedBy=multi-user.target
runcmd:
  - systemctl enable --now web.service
