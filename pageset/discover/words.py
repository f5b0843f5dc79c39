"""Moved to heuristics.words."""

from pageset.heuristics.words import (
    split_extension,
    split_url,
    squeezed,
    without_numbers,
    word_list,
    word_set,
    words,
)

__all__ = ["split_extension", "split_url", "squeezed", "without_numbers", "word_list", "word_set", "words"]
