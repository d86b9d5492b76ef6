"""Train, val and test: a source's own split, a user's CSV, or a new one."""
