"""What a model makes of a photo: heat maps and anomaly scores."""
