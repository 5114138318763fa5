# cfgcheck knows its files by their content, so it is offered all of them. One process gets the whole list,
# since files of one Terraform module would otherwise be reported once for each batch. It also runs with no
# file, since a commit that only deletes a template can break its callers.
- id: cfgcheck
  name: cfgcheck
  description: Lint cloud-config, systemd units and boot scripts, and the Terraform, Packer, CloudFormation or Bicep around them
  entry: cfgcheck lint --hook
  language: python
  require_serial: true
  always_run: true

- id: cfgcheck-fix
  name: cfgcheck --fix
  description: Apply cfgcheck's safe fixes, and report what remains
  entry: cfgcheck lint --hook --fix
  language: python
  require_serial: true
  always_run: true
