"""What a user brings: the flight's files, their camera metadata, and the tower list."""
