"""Pure functions from a response to its calls and links."""

from typing import TYPE_CHECKING, Any

from pageset.discover.names import name_candidates
from pageset.heuristics.shapes import url_shape

__all__ = ["Detector", "name_candidates", "url_shape"]

if TYPE_CHECKING:
    from pageset.discover.detector import Detector
else:

    def __getattr__(name: str) -> Any:
        # A recipe's crawl uses this package too, but not the script reader, which takes a while to import.
        if name != "Detector":
            raise AttributeError(f"module 'pageset.discover' has no attribute {name!r}")
        from pageset.discover.detector import Detector

        return Detector
