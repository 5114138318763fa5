variable "create_vpc" { default = true }
variable "manage_default_security_group" { default = local.major >= 4 }
variable "default_security_group_ingress" { default = [] }
variable "default_security_group_egress" {}

resource "aws_default_security_group" "this" {
  count  = var.create_vpc && var.manage_default_security_group ? 1 : 0
  egress = var.default_security_group_egress
  ingress = [
    for rule in var.default_security_group_ingress : {
      cidr_blocks      = try(split(",", rule.cidr_blocks), [])
      ipv6_cidr_blocks = try(split(",", rule.ipv6_cidr_blocks), [])
      from_port        = try(rule.from_port, 0)
      to_port          = try(rule.to_port, 0)
      protocol         = try(rule.protocol, "-1")
    }
  ]
}
