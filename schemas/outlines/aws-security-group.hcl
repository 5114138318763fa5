variable "create" { default = true }
variable "create_sg" { default = true }
variable "security_group_id" {}
variable "egress_rules" {}
variable "rules" { default = null }
variable "auto_ingress_rules" { default = null }
variable "ingress_rules" { default = [] }
variable "ingress_cidr_blocks" { default = [] }
variable "ingress_ipv6_cidr_blocks" { default = [] }
variable "ingress_with_cidr_blocks" { default = [] }
variable "ingress_with_ipv6_cidr_blocks" { default = [] }
variable "computed_ingress_rules" { default = [] }
variable "computed_ingress_with_cidr_blocks" { default = [] }
variable "computed_ingress_with_ipv6_cidr_blocks" { default = [] }

locals {
  id     = var.create_sg ? try(aws_security_group.this[0].id, null) : var.security_group_id
  preset = var.auto_ingress_rules == null ? compact(split(" ", lookup(local.presets, local.submodule, ""))) : var.auto_ingress_rules

  by_name = [
    for name in flatten([local.preset, var.ingress_rules, var.computed_ingress_rules]) :
    { rule = { rule = name }, sources = [var.ingress_cidr_blocks, var.ingress_ipv6_cidr_blocks] }
  ]
  for_ipv4 = [
    for rule in flatten([var.ingress_with_cidr_blocks, var.computed_ingress_with_cidr_blocks]) :
    { rule = rule, sources = try(split(",", rule.cidr_blocks), var.ingress_cidr_blocks) }
  ]
  for_ipv6 = [
    for rule in flatten([var.ingress_with_ipv6_cidr_blocks, var.computed_ingress_with_ipv6_cidr_blocks]) :
    { rule = rule, sources = try(split(",", rule.ipv6_cidr_blocks), var.ingress_ipv6_cidr_blocks) }
  ]
  entries = [
    for entry in flatten([local.by_name, local.for_ipv4, local.for_ipv6]) : merge(entry, {
      named = try(var.rules[entry.rule.rule], split(" ", local.named_rules[entry.rule.rule]), [])
    })
  ]
}

resource "aws_security_group" "this" {
  count  = var.create && var.create_sg ? 1 : 0
  egress = var.egress_rules
}

resource "aws_security_group_rule" "this" {
  for_each          = { for index, entry in local.entries : index => entry if var.create }
  type              = "ingress"
  security_group_id = local.id
  cidr_blocks       = each.value.sources
  from_port         = try(each.value.rule.from_port, each.value.named[0], unknown.port)
  to_port           = try(each.value.rule.to_port, each.value.named[1], unknown.port)
  protocol          = try(each.value.rule.protocol, each.value.named[2], unknown.protocol)
}

output "security_group_id" { value = local.id }
output "this_security_group_id" { value = local.id }
