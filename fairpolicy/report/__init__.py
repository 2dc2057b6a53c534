"""Shows results to people and to other programs.

An outline, such as `check/outline.py`, turns a result into the blocks of `document.py`, and a
renderer in `formats/` writes those out. JSON, JUnit, data frames, plots and New York's summary have
fixed shapes, so they are written straight from the result.
"""
