"""A reader for each format in which tower lists are kept. None follows a link or uses the network."""
