"""Teaching a model a new line from what people have checked."""
