"""What reviewers say, and what it comes to."""
