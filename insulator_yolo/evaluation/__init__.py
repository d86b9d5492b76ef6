"""One way to score every model: COCO metrics, intervals over source photos, and what an inspector asks."""
