"""Moved to heuristics.gate."""

from collections.abc import Mapping

from pageset.heuristics.actions import action_in_element as _in_element
from pageset.heuristics.gate import judge_link


def action_in_url(url: str, *, call: bool) -> bool:
    return not judge_link(url).goes


def action_in_element(attributes: Mapping[str, str | None], label: str, *, call: bool) -> str | None:
    return _in_element(attributes, label, call=call)
