"""The values of a page's form controls."""

from __future__ import annotations

from selectolax.lexbor import LexborNode

_NEVER_SENT = ("submit", "button", "image", "reset", "file")


def form_value(nodes: tuple[LexborNode, ...]) -> str | None:
    node = nodes[0] if nodes else None
    if node and node.tag == "select":
        node = node.css_first("option[selected]") or node.css_first("option")
    if node is None:
        return None
    if "value" in node.attributes:
        return node.attributes["value"] or ""
    return node.text() if node.tag in ("option", "textarea") else ""


def form_fields(nodes: tuple[LexborNode, ...]) -> list[list[str]]:
    """The names and values that submitting these forms or controls would send."""
    fields = []
    hits = (hit for node in nodes[:200] for hit in node.css("input[name],select[name],textarea[name]"))
    for control in {hit.mem_id: hit for hit in hits}.values():
        given = control.attributes
        if control.tag == "select" and "multiple" in given and "disabled" not in given:
            fields += [
                [given["name"] or "", form_value((one,)) or ""] for one in control.css("option[selected]")
            ]
            continue
        kind = (given.get("type") or "").lower()
        is_choice = kind in ("checkbox", "radio")
        if "disabled" not in given and kind not in _NEVER_SENT and ("checked" in given or not is_choice):
            fields.append([given["name"] or "", form_value((control,)) or "on" * is_choice])
    return fields
