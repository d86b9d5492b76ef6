"""Training pictures: sprites pasted among steelwork on real backgrounds, and crops of real photos."""
