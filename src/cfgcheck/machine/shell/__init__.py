"""Following shell scripts without running them."""
