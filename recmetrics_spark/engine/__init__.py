"""Frames in, frames out: clean > census > rank > judge > score > summarize > compare.

`pipeline` runs the stages in order. Only the DataFrame API is used, with no Python on the executors.
"""
