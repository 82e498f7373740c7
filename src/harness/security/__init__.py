"""What the hosts' own settings would run or allow. Hooks load this package, so it imports nothing."""
