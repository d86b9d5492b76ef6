"""Training: batches, losses, the loop, and checkpoints."""
