"""Pure functions from a response to its calls and links."""

from pageset.discover.detector import Detector
from pageset.discover.names import name_candidates
from pageset.discover.shapes import url_shape

__all__ = ["Detector", "name_candidates", "url_shape"]
