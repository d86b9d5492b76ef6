"""Finding the structures of a flight that has no tower list."""
