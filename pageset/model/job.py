"""A job as a handler sees it."""

from dataclasses import dataclass

from pageset.model.requests import PlannedCall

PAGE = "page"
#: The interface of the calls that follow the choice of a product's options.
CHOICES = "choices"


@dataclass(slots=True)
class Job:
    """One logical request of one page set."""

    job_id: str
    parent_job_id: str | None
    root_job_id: str
    interface: str
    method: str
    url: str
    # What the job was made from (None for a set's page), and the name of the handler that made it.
    call: PlannedCall | None = None
    made_by: str | None = None
