"""Pictures, text, CSV files and archives on disk. Nothing here knows of models or datasets."""
