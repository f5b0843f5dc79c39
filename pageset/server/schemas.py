"""What the API takes and gives. `/openapi.json` is made from these."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from pageset.model.jsontext import parse_payload
from pageset.tables.columns import TABLES

ID_PATTERN = "^[0-9a-f]{1,64}$"
_DEEPEST_CONTEXT = 32


def _shallow(context: dict[str, Any]) -> dict[str, Any]:
    try:
        parse_payload(json.dumps(context), _DEEPEST_CONTEXT)
    except (ValueError, RecursionError):
        raise ValueError(f"it is nested deeper than {_DEEPEST_CONTEXT} levels") from None
    return context


def _known_table(name: str) -> str:
    if name not in TABLES:
        raise ValueError(f"there is no such table; there are {', '.join(TABLES)}")
    return name


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings in one line, without the values, which may be secrets."""
    causes = []
    for error in list(errors)[:5]:
        place = ".".join(str(step) for step in error["loc"] if step not in ("body", "query", "path"))
        if error["type"] == "json_invalid":
            causes.append(f"not valid JSON: {error['ctx']['error']}{place and f' at character {place}'}")
        elif error.get("ctx", {}).get("pattern") == ID_PATTERN:
            hint = "; GET /api/crawls?name=NAME finds a crawl by its name" * (place == "crawl")
            causes.append(f"{place}: this is no id{hint}")
        else:
            cause = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
            causes.append(f"{place or 'the body'}: {cause.removeprefix('Value error, ')}")
    return "; ".join(causes)


Text = Annotated[str, StringConstraints(max_length=16_384)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
Count = Annotated[int, Field(ge=1, lt=2**31)]
Context = Annotated[dict[str, Any], AfterValidator(_shallow)]


class Given(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)


class SeedEntry(Given):
    url: Text
    context: Context | None = None


class SeedMessage(SeedEntry):
    """An entry of the list `pageset:seeds`."""

    depth: Count | None = None


class CrawlOptions(Given):
    """Each is the flag of `pageset crawl` with the same name."""

    depth: Count | None = None
    follow: Text | None = None
    exclude: Annotated[list[Text], Field(max_length=100)] | None = None
    language: Name | None = None
    currency: Name | None = None
    examples: (
        Annotated[list[Annotated[list[Text], Field(min_length=3, max_length=3)]], Field(max_length=100)]
        | None
    ) = Field(
        default=None,
        description="Each is a page's URL, a column's name, and the text that the page shows for it.",
    )
    table: Annotated[str, AfterValidator(_known_table)] | None = Field(
        default=None, description="The table that the crawl is for. With no depth, it takes the whole site."
    )
    detect: bool | None = None
    max_pages: Count | None = None
    max_paging: Count | None = None
    concurrency: Annotated[int, Field(ge=1, le=256)] | None = None
    rate: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    allow_hosts: Annotated[list[Text], Field(max_length=1000)] | None = None
    robots: bool | None = None
    timeout: Annotated[float, Field(ge=1e-6, le=3600)] | None = None
    retries: Annotated[int, Field(ge=0, le=100)] | None = None
    strict: bool | None = None
    render: Literal["auto", "always", "never"] | None = None
    click: Annotated[list[Text], Field(max_length=100)] | None = None
    allow_calls: Annotated[list[Text], Field(max_length=100)] | None = None
    max_clicks: Count | None = None
    sitemap: bool | None = None
    since: Name | None = None
    files: bool | None = Field(default=None, description="Save them in the folder of the server's --files.")


class Credentials(Given):
    headers: dict[Name, Text] = Field({}, description="For the seeds' sites. They are never stored.")
    curl: Annotated[str, StringConstraints(min_length=1)] | None = Field(
        None, description='The text of "Copy as cURL". It is never stored.'
    )
    variables: dict[Name, Text] = Field(
        {}, description="The recipe's variables. A key or token is never stored."
    )


class NewExample(Given):
    url: Text
    name: Name = Field(description="The column's.")
    text: Text = Field(description="What that page shows for it. An empty text removes the column.")
    table: Literal["products", "items"] = "items"


class Further(Credentials):
    max_pages: Count | None = Field(None, description="A new limit, which counts the pages so far.")


def _as_entry(seed: Any) -> Any:
    return {"url": seed} if isinstance(seed, str) else seed


class NewCrawl(Credentials):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"seeds": ["http://127.0.0.1:8000/item/1.html"], "options": {"depth": 2}}]
        }
    )

    seeds: list[Annotated[SeedEntry, BeforeValidator(_as_entry, json_schema_input_type=Text | SeedEntry)]] = (
        Field([], description="URLs or patterns. They replace the recipe's.")
    )
    name: Name | None = None
    options: CrawlOptions = Field(default_factory=CrawlOptions)
    recipe: Annotated[str, StringConstraints(min_length=1)] | Context | None = Field(
        None, description="A recipe or a YiSpider task, as its text or as an object."
    )


class Shown(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Remedy(Shown):
    action: str = Field(description="retry, resume, tree, set or recipe")
    option: str | None = Field(None, description="The option to set.")
    value: str | None = None


class Told(Shown):
    """A message for a program that words its own advice."""

    fact: str = Field("", description="What happened, with no flag or command.")
    remedies: list[Remedy] = []


class Error(Told):
    error: str
    field: str | None = Field(None, description="The field or option that is at fault.")


class CrawlRequest(Shown):
    seeds: list[str]
    name: str | None
    options: dict[str, Any]
    recipe: str | None
    variables: dict[str, str]


class Coverage(Shown):
    verdict: Literal["whole", "short", "unknown"]
    items: int
    witnesses: dict[str, int] = Field(
        description="How many items the listings, cards, sitemap and catalogue name."
    )
    not_opened: dict[str, int] = Field(description="The number of links for each reason.")
    missing: int = Field(description="While the crawl runs, the items that it still expects.")
    missing_by_limit: int
    lacking: int = Field(description="The items and listings that are partial or failed.")
    doubts: list[str]


class ListedUrl(Shown):
    url: str
    remark: str


class ListedUrls(Shown):
    items: list[ListedUrl]
    total: int


class CrawlWarning(Told):
    code: str
    subject: str = Field(description="An interface, a field, a host or a URL pattern.")
    message: str
    advice: str
    sets: int
    url: str | None = Field(description="One page that it concerns.")


class Crawl(Shown):
    crawl_id: str
    name: str | None
    status: str = Field(description="waiting, running, paused, interrupted, blocked, cancelled or finished")
    source: str = Field(description="api, task, redis or command")
    created_at: str
    updated_at: str
    first_seed: str
    depth: int | None
    sets: dict[str, int] = Field(description="The number of page sets of each status.")
    warnings: list[CrawlWarning] = Field(description="What may be wrong with its data.")
    coverage: Coverage
    table: str | None = Field(description="The table that it is for.")
    examples: list[str] = Field(description="The columns that were added by example.")
    needs: list[str] = Field(description="The credentials that a further run must be given again.")
    problem: str | None = Field(description="Why it stopped, or what it waits for.")
    seeds_to_come: int = Field(description="The URLs of patterns and sitemaps that are not yet sets.")
    limit_reached: int | None = Field(description="Its maxPages, if it finished with pages left.")
    failure: str | None = Field(description="Its first seed's error, if it finished without any page.")
    before: str | None = Field(description="The crawl that its changes are measured from.")
    before_at: str | None
    seeds_gone: int = Field(description="The seeds that answered 404 or 410.")
    trouble: Told | None = Field(description="Its problem or failure, taken apart.")


class Crawls(Shown):
    items: list[Crawl]
    total: int


class SetNode(Shown):
    job_id: str
    parent_set_id: str | None
    url: str
    kind: str
    depth: int
    status: str
    errors: list[dict[str, Any]]
    children: int


class SetNodes(Shown):
    items: list[SetNode]
    total: int
    exact: str | None = Field(None, description="The set at the very URL or path that was searched for.")


class TableColumn(Shown):
    name: str
    filled: int = Field(description="How many of all rows have a value.")


class TableRows(Shown):
    items: list[dict[str, Any]]
    total: int = Field(description="The rows that the search finds.")
    set_ids: list[str | None] = Field(description="The set of each item.")
    columns: list[TableColumn]
    rows: int = Field(description="All rows.")
    warnings: list[str]
    current: bool = Field(description="Whether it shows all that the crawl has stored.")


class Taught(Shown):
    warnings: list[str]


class PageText(Shown):
    text: str


class Origin(Shown):
    job_id: str
    interface: str
    url: str
    before: str
    found: str = Field(description="Empty if the reply has the value in another form.")
    after: str


class Layout(Shown):
    name: str
    pattern: str | None
    pages: int
    rendered: int
    way: str = Field(description="detection, plan, recipe or links, which run over HTTP; or browser")
    why: str


class Cause(Told):
    code: str
    status: str
    jobs: int
    message: str | None = Field(description="That of one of the jobs.")


class PageSet(Shown):
    """As `pageset export` writes it."""

    url: str
    final_url: str | None
    kind: str
    depth: int
    status: str
    fetched_at: str | None
    context: dict[str, Any]
    crawl_id: str
    job_id: str
    parent_job_id: str | None
    root_job_id: str
    parent_set_id: str | None
    data: dict[str, Any]
    errors: list[dict[str, Any]]
    layout: str
    rendered: bool
    files: list[dict[str, Any]] | None = None


class Job(Told):
    job_id: str
    parent_job_id: str | None
    root_job_id: str
    interface: str
    method: str
    url: str
    status: str
    http_status: int | None
    attempts: int
    code: str | None = None
    message: str | None = None
    ending: dict[str, Any] | None = Field(
        None, description="Of the list that it begins: how, rows and total."
    )
    level: int = Field(description="0 for the page, 1 for what it named, and so on.")
    started: float | None = Field(description="Seconds since the epoch.")
    elapsed: float | None = Field(description="Seconds.")


class Jobs(Shown):
    items: list[Job]
    total: int


class Interface(Shown):
    interface: str
    jobs: dict[str, int] = Field(description="The number of jobs of each status.")
    codes: dict[str, int] = Field(description="Why jobs failed or were skipped.")
    causes: list[Cause]
    mean_seconds: float | None = Field(description="Of the jobs that succeeded.")


class Sample(Shown):
    """Rates a second, over the crawls of this server and of the command line. An error is a failed job."""

    time: float
    sets: float
    requests: float
    errors: float


class Health(Shown):
    status: str = Field(description="ok, degraded or down")


class Activity(Shown):
    samples: list[Sample]
    troubles: dict[str, str]
    missing_formats: dict[str, str] = Field(description="The formats whose extra is not installed.")


class TaskReply(Shown):
    code: str = Field(description='"200" or "400"')
    msg: str
    data: list[dict[str, Any]] | None = None
