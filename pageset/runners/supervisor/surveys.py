"""A crawl's surveys within one transaction. A lead's `batch` names its survey and its group there."""

import sqlalchemy as sa

from pageset.layouts import survey as kinds
from pageset.layouts.survey import Survey, Surveyor
from pageset.model.crawl import CrawlRecord
from pageset.store import leads
from pageset.store.leads import Row


class Surveys(dict[str, Surveyor]):
    """A crawl's surveys by their ids, each read from the store when it is first wanted."""

    def __init__(self, connection: sa.Connection, crawl: CrawlRecord) -> None:
        self._connection, self._crawl = connection, crawl

    def __missing__(self, survey_id: str) -> Surveyor:
        options = self._crawl.options
        stored = leads.load_surveys(self._connection, self._crawl.crawl_id, [survey_id]).get(survey_id)
        survey = Survey.restored(stored) if stored else Survey()
        self[survey_id] = Surveyor(survey, options.table, takes_all=options.follow != "auto")
        return self[survey_id]

    def group(self, row: Row) -> kinds.Group:
        survey_id, place = split_batch(row.batch)
        return self[survey_id].survey.groups[place]

    def regroup(self, row: Row, survey_id: str, kind: str, shape: str, parameters: str) -> Row:
        place = self[survey_id].group_of(kind, shape, parameters)
        self[survey_id].survey.groups[place].has_waiting |= row.state == leads.WAITING
        return row._replace(batch=f"{survey_id}.{place}")


def split_batch(batch: str | None) -> tuple[str, int]:
    survey_id, _, place = (batch or "").partition(".")
    return survey_id, int(place)
