#cloud-config
# A Kubernetes control-plane node on Container Linux, with three mistakes for cfgcheck to find.
write_files:
  - path: /etc/kubernetes/pki/apiserver-key.pem
    permissions: "0644"
    content: ${apiserver_key}

coreos:
  units:
    - name: leader.service
      command: start
      content: |
        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/usr/bin/etcdctl set /cluster/leader $private_ipv4
        ExecStop=/usr/bin/etcdctl rm /cluster/leaders

    - name: kubelet.service
      command: start
      content: |
        [Service]
        ExecStart=/opt/bin/kubelet \
          --register-node=true \
          --kubeconfig=/etc/kubernetes/kubelet.conf \
          --register-node=false
        Restart=always
