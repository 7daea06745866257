"""Frames in, small tables out. `pipeline` is the outline.

Only the DataFrame API is used, with no Python on the executors.
"""
