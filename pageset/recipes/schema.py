"""The keys of a recipe. These models check a recipe's shape and give editors its JSON Schema."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from pageset.recipes.source import Place, suggestion

SELECTORS = ("css", "xpath", "json", "js", "regex", "url", "header", "cookie", "random", "value")

Positive = Annotated[int, Field(gt=0)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Scalar = str | int | float | bool


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        defer_build=True,
        # Pydantic finds them by parsing this file once for each class, so only when the schema is printed.
        use_attribute_docstrings=__name__ == "__main__",
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known:
                message = f'unknown key "{key}"{suggestion(key, known)}'
                raise PydanticCustomError("unknown_key", "{message}", {"message": message, "key": key})
        # A key with nothing after it is the same as none.
        return {key: value for key, value in data.items() if value is not None}


def _template_as_selector(data: Any) -> Any:
    if isinstance(data, str) and "${" not in data:
        raise ValueError(
            f'say what kind of selector this is, such as {{css: "{data}"}} or {{json: "{data}"}}'
        )
    return {"value": data} if isinstance(data, str) else data


def _constant_as_selector(data: Any) -> Any:
    return data if isinstance(data, dict) else {"value": data}


def _listed(data: Any) -> Any:
    return data if isinstance(data, list) else [data]


class SelectorSpec(Spec):
    css: str | None = None
    """A CSS selector; end it with ::text or ::attr(name)."""
    xpath: str | None = None
    json_: str | None = Field(None, alias="json")
    """A JMESPath expression; @ is the whole value."""
    js: str | None = None
    """A value that an inline script assigns, such as pageConfig.product.id."""
    regex: str | None = None
    """Gives its first group, or a record of its named groups."""
    url: str | None = None
    """A regular expression on the URL."""
    header: str | None = None
    cookie: str | None = None
    random: str | None = None
    """A new id for each page, in a form where x is a hexadecimal digit, # a decimal one and * a letter or digit."""
    value: Any = None
    """A constant, or a template with ${…}."""
    then: "SelectorSpec | None" = None
    """Reads each match further, such as JSON held in an attribute."""
    all: bool = False
    """Every match, not the first."""
    fields: "dict[str, Selector] | None" = None
    """Makes a record of each match."""
    type: Literal["number", "integer", "boolean", "date", "url", "text", "string"] | None = None
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers such as 1.299."""
    divide: Annotated[int, Field(ge=1)] | None = None
    """With type number, such as 100 for a price in cents."""
    format: str | None = None
    """The strptime format, for dates such as 01/02/2026."""
    strip: bool = True
    """Trim matched text and pass over blank matches."""
    default: Any = None
    required: bool = False
    """With no value, the interface fails."""


Selector = Annotated[
    SelectorSpec, BeforeValidator(_template_as_selector, json_schema_input_type=SelectorSpec | str)
]
Value = Annotated[
    SelectorSpec, BeforeValidator(_constant_as_selector, json_schema_input_type=SelectorSpec | Scalar)
]


class ConditionSpec(SelectorSpec):
    equals: Any = None
    not_equals: Any = None
    less_than: Any = None
    greater_than: Any = None
    matches: str | None = None
    """A regular expression to find in the value."""
    not_: "Condition | None" = Field(None, alias="not")
    any_of: "list[Condition] | None" = None
    all_of: "list[Condition] | None" = None


Condition = Annotated[
    ConditionSpec, BeforeValidator(_template_as_selector, json_schema_input_type=ConditionSpec | str)
]


class LinkSpec(Spec):
    url: Value
    """A template or a selector."""
    context: dict[str, Value] = {}
    """Values handed down to the linked page."""
    when: Condition | None = None
    kind: str | None = None
    """The linked page's kind, where its URL does not tell."""
    safe: bool = False
    """Pass over links that may change something, such as a cart's, and over files and pages of no kind."""


def _as_link(data: Any) -> Any:
    is_selector = isinstance(data, dict) and "url" not in data and any(key in SELECTORS for key in data)
    return {"url": data} if is_selector or isinstance(data, str) else data


PlannedLink = Annotated[
    LinkSpec, BeforeValidator(_as_link, json_schema_input_type=LinkSpec | SelectorSpec | str)
]


class PagingSpec(Spec):
    auto: bool = False
    """An interface's further pages are found as in a crawl with no recipe."""
    next: Selector | None = None
    """The next page's URL."""
    param: str | None = None
    """Carries the number, offset or cursor: a parameter, a dotted path in the body, or {name} in a URL."""
    url: str | None = None
    """The URL of further pages, where it is not the first one's."""
    cursor: Selector | None = None
    start: int | str | None = None
    """The first page's value: by default 1, or 0 with a step."""
    step: Positive | None = None
    """What each page adds, for an offset."""
    pages: Value | None = None
    """How many pages there are."""
    total: Value | None = None
    """How many rows there are."""
    size: Positive | None = None
    """Rows on a full page."""
    until: Condition | None = None
    """Stop after a page on which this holds."""
    limit: Positive | None = None
    """The most pages to fetch."""


class BatchSpec(Spec):
    param: str
    """The parameter, or dotted path in the body, whose values are joined."""
    size: Positive = 20
    join: str | Literal[False] | None = None
    """What goes between values: by default a comma, or a list in a JSON body. false repeats the parameter."""
    rows: Selector | None = None
    """The rows of the whole reply; by default the reply itself."""
    key: Selector | None = None
    """The value that a row answers. Leave it out if the rows are an object keyed by value."""


class RequestSpec(Spec):
    url: str
    method: Annotated[str, Field(pattern=r"^[A-Za-z]+$")] | None = None
    params: dict[str, Any] = {}
    headers: dict[str, Any] = {}
    json_: Any = Field(None, alias="json")
    """A JSON body; implies POST."""
    form: dict[str, Any] | None = None
    """A form body; implies POST."""
    body: str | None = None
    """A body that is sent as it stands; implies POST."""

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.json_ is not None and self.form is not None:
            raise ValueError("give json or form, not both")
        if self.body is not None and (self.json_ is not None or self.form is not None):
            raise ValueError("a body goes with neither json nor form")
        return self


class StepSpec(RequestSpec):
    fields: dict[str, Selector] = {}
    fail_if: Condition | None = None


class ReadingSpec(Spec):
    fields: dict[str, Selector] = {}
    pattern: str | None = None
    """A regular expression whose named groups are fields."""
    rows: Selector | None = None
    """Makes the data a list; fields then apply to each row."""
    paging: PagingSpec | None = None
    links: Annotated[
        list[PlannedLink], BeforeValidator(_listed, json_schema_input_type=list[PlannedLink] | PlannedLink)
    ] = []
    retry_if: Condition | None = None
    fail_if: Condition | None = None
    gone_if: Condition | None = None
    ignore_if: Condition | None = None
    rate: Rate | None = None
    """Requests a second."""
    priority: int = 0
    """Higher goes first."""


class InterfaceSpec(RequestSpec, ReadingSpec):
    each: str | None = None
    """One call for each row of this interface, or for each item of a list in it, as in stock.sellers."""
    when: Condition | None = None
    batch: BatchSpec | None = None
    required: bool = True
    """false keeps a set complete without this interface."""
    shared: bool | None = None
    """Whether page sets may share one response."""


class KindSpec(ReadingSpec):
    match: str = ""
    """A regular expression to find in the URL."""
    fetch: bool = True
    """false uses only the page's URL."""
    key: str | None = None
    """What diff matches pages on; by default the URL."""
    render: bool = False
    """true runs its pages in a browser: fields read the DOM, and the page's own calls join the data."""
    detect: bool | None = None
    """Whether to make the calls that detection finds; by default as the recipe says."""
    click: Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=list[str] | str)] = []
    """auto, never, or CSS selectors of further controls to click."""
    files: Annotated[
        list[Selector], BeforeValidator(_listed, json_schema_input_type=list[Selector] | Selector)
    ] = []
    """The URLs that --files saves. Every match counts."""
    interfaces: dict[str, InterfaceSpec] = {}


class HostSpec(Spec):
    headers: dict[str, Any] = {}
    """Sent to this host alone, and never stored."""
    rate: Rate | None = None
    concurrency: Positive | None = None


class SeedSpec(Spec):
    url: str
    context: dict[str, Any] = {}


def _as_seed(data: Any) -> Any:
    return {"url": data} if isinstance(data, str) else data


def _as_hosts(data: Any) -> Any:
    return {str(name): {} for name in data} if isinstance(data, list) else data


Seed = Annotated[SeedSpec, BeforeValidator(_as_seed, json_schema_input_type=SeedSpec | str)]
Hosts = dict[str, HostSpec]


class RecipeSpec(Spec):
    model_config = ConfigDict(title="pageset recipe")

    schema_: str | None = Field(None, alias="$schema")
    name: str | None = None
    seeds: Annotated[list[Seed], BeforeValidator(_listed, json_schema_input_type=list[Seed] | Seed)] = []
    """URLs or patterns. Seeds on the command line replace them."""
    vars: dict[str, Any] = {}
    """Defaults for --var. One with no value must be given."""
    follow: str | None = None
    """As --follow. Pages are then found as in a crawl with no recipe, and the kinds need no links."""
    depth: Positive | None = None
    max_pages: Positive | None = None
    strict: bool = False
    """A warning about the data gives exit status 3."""
    sitemap: bool = False
    """Also take the URLs of the seeds' sitemaps."""
    since: str | None = None
    """The name of an earlier crawl, whose responses are asked for conditionally."""
    detect: bool = False
    """Also make the calls that detection finds."""
    setup: dict[str, StepSpec] = {}
    """Requests made in order before the crawl, and again when the session expires."""
    hosts: Annotated[Hosts, BeforeValidator(_as_hosts, json_schema_input_type=Hosts | list[str])] = {}
    pages: Annotated[dict[str, KindSpec], Field(min_length=1)]
    """Page kinds. A URL takes the first that matches."""


def validate(data: Any, at: Place) -> RecipeSpec:
    try:
        return RecipeSpec.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    path = error["loc"]
    name = next((step for step in reversed(path) if isinstance(step, str)), "the recipe")
    if error["type"] == "unknown_key":
        path, message = (*path, error["ctx"]["key"]), error["msg"]
    elif error["type"] == "missing":
        message = f'{path[-2] if len(path) > 1 else "the recipe"} needs "{name}"'
    elif error["type"] in ("model_type", "dict_type"):
        message = f"{name} must be a mapping of keys to values, not {str(error['input'])[:60]!r}"
    elif error["type"] == "value_error":
        message = f"{name}: {error['ctx']['error']}"
    else:
        cause = error["msg"].replace("Input should", "it should")
        message = f"{name} cannot be {str(error['input'])[:60]!r}: {cause}"
    raise Place(at.source, path).error(message)


if __name__ == "__main__":
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | RecipeSpec.model_json_schema(), indent=1))
