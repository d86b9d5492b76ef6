"""From a frame to its strings, and from each string to its defects."""
