"""What every reader shares: the folder being read, which picture a label means, and shapes as boxes."""
