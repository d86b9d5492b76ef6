"""From a flight of photos and videos to a list of defects by tower."""
