variable "os_type" { default = var.virtualmachine_os_type }
variable "virtualmachine_os_type" { default = "Windows" }
variable "custom_data" { default = null }
variable "user_data" { default = null }
variable "source_image_reference" {}
variable "sku_size" {}

resource "azurerm_linux_virtual_machine" "this" {
  count                  = lower(var.os_type) == "windows" ? 0 : 1
  custom_data            = var.custom_data
  user_data              = var.user_data
  source_image_reference = var.source_image_reference
  size                   = var.sku_size
  identity               = unknown.identity
}
