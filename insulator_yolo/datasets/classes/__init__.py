"""Class names: merging lists of them, matching two lists, and telling strings from defects."""
