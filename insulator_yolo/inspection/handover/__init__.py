"""Physical defects, and the files that hand them to a crew."""
