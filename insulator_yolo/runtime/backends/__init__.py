"""The libraries that can run a `Network`, and the choice among them."""
