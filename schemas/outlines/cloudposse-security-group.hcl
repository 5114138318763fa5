variable "enabled" { default = true }
variable "rules" { default = [] }
variable "rules_map" { default = {} }
variable "rule_matrix" { default = [] }

locals {
  from_matrix = [for subject in flatten([var.rule_matrix]) : [for rule in try(subject.rules, []) : merge(subject, rule)]]
  rules       = flatten([var.rules, values(merge({}, var.rules_map)), local.from_matrix])
}

resource "aws_security_group" "default" {
  count   = var.enabled == false ? 0 : 1
  ingress = [for rule in local.rules : rule if try(rule.type, "") == "ingress"]
  egress  = var.rules
}

output "id" { value = try(aws_security_group.default[0].id, null) }
