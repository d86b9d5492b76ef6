"""Insulator strings in three dimensions, and their rendering.

Lengths are in disc diameters. A string lies along x, and its caps point to +x, which is the tower's end.
"""
