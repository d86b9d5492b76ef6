"""The trainer and validator that our models get, and training on crops."""
