"""The tables and their columns."""

#: Raise it with any change that gives other rows, so that cached rows are made again.
VERSION = 19

#: Each column with its type: text, number, integer, boolean, texts (a list) or object.
TABLES: dict[str, dict[str, str]] = {
    "products": {
        "url": "text",
        "name": "text",
        "price": "number",
        "regularPrice": "number",
        "currency": "text",
        "sku": "text",
        "gtin": "text",
        "brand": "text",
        "availability": "text",
        "rating": "number",
        "reviewCount": "integer",
        "description": "text",
        "images": "texts",
        "breadcrumbs": "texts",
        "status": "text",
        "fetchedAt": "text",
        "jobId": "text",
        "sources": "object",
        "mpn": "text",
        "attributes": "object",
    },
    "variants": {
        "url": "text",
        "sku": "text",
        "options": "object",
        "price": "number",
        "currency": "text",
        "availability": "text",
    },
    "reviews": {
        "url": "text",
        "product": "text",
        "text": "text",
        "title": "text",
        "rating": "number",
        "author": "text",
        "date": "text",
        "jobId": "text",
    },
    "pages": dict.fromkeys(
        ("url", "layout", "title", "description", "language", "text", "author", "date"), "text"
    ),
    # Its other columns are those of the site.
    "items": {"url": "text"},
    "comments": dict.fromkeys(("url", "id", "parentId", "author", "date", "text"), "text"),
}

#: The tables that `diff` compares.
COMPARED = ("products", "variants", "items", "comments")

#: The columns that are not read from the site.
BOOKKEEPING = ("url", "layout", "status", "fetchedAt", "jobId", "sources")
FIELDS = tuple(name for name in TABLES["products"] if name not in BOOKKEEPING)
