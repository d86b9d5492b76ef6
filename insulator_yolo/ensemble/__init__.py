"""Several detectors as one model: augmented passes, the anomaly boost, and weighted boxes fusion."""
