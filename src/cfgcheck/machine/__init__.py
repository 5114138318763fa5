"""What exists after boot, in boot order, each fact with its origin."""
