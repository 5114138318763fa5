variable "security_rules" { default = {} }

resource "azurerm_network_security_group" "this" {
  security_rule = values(merge({}, var.security_rules))
}

output "resource_id" { value = azurerm_network_security_group.this.id }
