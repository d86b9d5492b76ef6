"""The real training photos: their labels, views of them, and edits to them."""
