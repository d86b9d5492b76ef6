"""Opening, running and exporting a model. The hook imports from here, so this file imports nothing."""
