"""Datasets: a reader for each format, one record type, and the audit, splitter and writer that use it."""
