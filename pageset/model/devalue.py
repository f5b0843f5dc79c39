"""Nuxt's and SvelteKit's payloads, which devalue flattens into one list. Each number in a value is a place in it."""

import json
from typing import Any

_MAX_DEPTH = 100
# Values that are named many times are copied, so a short list could grow without end.
_MAX_GROWTH = 50
_SPARSE = -7
_SPELLED_OUT = ("Date", "URL", "URLSearchParams", "RegExp", "ArrayBuffer")


class _Payload:
    def __init__(self, flat: list[Any]) -> None:
        self._flat = flat
        self._left = _MAX_GROWTH * len(flat) + 10_000

    def value(self, place: Any, above: tuple[int, ...] = ()) -> Any:
        """What JSON lacks becomes null: undefined, NaN, infinities, and a value inside itself."""
        self._left -= 1
        if type(place) is not int or self._left < 0 or len(above) > _MAX_DEPTH:
            raise ValueError(place)
        if place < 0 or place in above:
            return None
        found, above = self._flat[place], (*above, place)
        if isinstance(found, dict):
            return {key: self.value(member, above) for key, member in found.items()}
        if not isinstance(found, list):
            return found
        if found and isinstance(found[0], str):
            return self._typed(found[0], found[1:], above)
        return [self.value(item, above) for item in (found[3::2] if found[:1] == [_SPARSE] else found)]

    def _typed(self, kind: str, parts: list[Any], above: tuple[int, ...]) -> Any:
        if kind in _SPELLED_OUT or kind.startswith("Temporal."):
            return parts[0]
        if kind == "BigInt":
            return int(parts[0])
        if kind == "Set":
            return [self.value(item, above) for item in parts]
        if kind in ("Map", "null"):
            keys = [self.value(key, above) for key in parts[::2]] if kind == "Map" else parts[::2]
            return {str(key): self.value(item, above) for key, item in zip(keys, parts[1::2], strict=True)}
        if kind in ("EmptyRef", "EmptyShallowRef"):
            # It holds a false value as JSON text, or "_" for undefined.
            text = self.value(parts[0], above)
            return None if text == "_" else json.loads(text.removesuffix("n"))
        # Nuxt's wrappers, such as Ref and ShallowReactive.
        return self.value(parts[0], above)


def unflattened(data: Any) -> Any:
    """The value that `data` encodes, or else `data` as it is. SvelteKit sends a payload for each of a route's nodes."""
    if isinstance(data, dict) and data.get("type") == "data" and isinstance(nodes := data.get("nodes"), list):
        return data | {
            "nodes": [unflattened(n["data"]) if isinstance(n, dict) and "data" in n else None for n in nodes]
        }
    if not (isinstance(data, list) and len(data) > 1):
        return data
    try:
        return _Payload(data).value(0)
    except (ValueError, TypeError, IndexError, AttributeError):
        return data
