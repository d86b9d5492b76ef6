"""Studies: several models trained under one recipe, and their differences with intervals."""
