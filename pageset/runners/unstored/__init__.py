"""Runs of a few sets in this process, which store nothing."""
