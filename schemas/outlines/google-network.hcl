variable "network_name" {}
variable "rules" { default = [] }
variable "firewall_rules" { default = [] }
variable "ingress_rules" { default = [] }

locals {
  older = flatten([var.rules, var.firewall_rules])
  # The module reads ingress_rules only where it has none of the older kind.
  rules = flatten([
    [for rule in local.older : merge(rule, { source_ranges = try(rule.ranges, null) })],
    [for rule in var.ingress_rules : rule if length(local.older) == 0],
  ])
}

resource "google_compute_firewall" "rules" {
  for_each                = { for index, rule in local.rules : try(rule.name, index) => rule }
  network                 = var.network_name
  direction               = try(each.value.direction, null)
  disabled                = try(each.value.disabled, null)
  priority                = try(each.value.priority, null)
  source_ranges           = try(each.value.source_ranges, null)
  target_tags             = try(each.value.target_tags, null)
  target_service_accounts = try(each.value.target_service_accounts, null)
  allow                   = try(each.value.allow, null)
  deny                    = try(each.value.deny, null)
}

output "network_name" { value = var.network_name }
