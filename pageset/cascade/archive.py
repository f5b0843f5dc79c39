"""Responses on their way to the store and back, without the user's credentials."""

import itertools
import json
import secrets as randomness
import time

from pageset.cascade.revalidating import VARIED, varied
from pageset.cascade.runner_port import RunnerPort
from pageset.fetch.cookies import SessionJar, cookie_name
from pageset.fetch.exchange import Exchange
from pageset.model.clock import timestamp
from pageset.model.compression import compress, decompress
from pageset.model.jsontext import dumps
from pageset.model.records import ResponseRecord
from pageset.model.secrets import Secrets


class Archive:
    def __init__(self, crawl_id: str, runner: RunnerPort, secrets: Secrets, session: SessionJar) -> None:
        self._runner = runner
        self._secrets = secrets
        self._session = session
        # Ids that rise keep the index's writes on its last pages. The crawl's id in front finds them all.
        self._prefix = f"{crawl_id}{int(time.time()):09x}{randomness.token_hex(4)}"
        self._serials = itertools.count()

    def keep(self, exchange: Exchange) -> None:
        """Store a response, unless it is stored already."""
        if exchange.response_id is None:
            self.store(exchange)

    def store(self, exchange: Exchange, resource: str | None = None) -> ResponseRecord:
        secrets, private = self._secrets, self._session.names
        exchange.response_id = f"{self._prefix}{next(self._serials):08x}"
        exchange.fetched_at = timestamp()
        headers, cookies = exchange.headers, exchange.cookies
        headers = [pair for pair in headers if pair[0] != VARIED] + varied(exchange)
        if cookies and private:
            headers = [
                pair for pair in headers if pair[0] != "set-cookie" or cookie_name(pair[1]) not in private
            ]
            cookies = [cookie for cookie in cookies if cookie_name(cookie[1]) not in private]
        record = ResponseRecord(
            exchange.response_id,
            secrets.mask(exchange.url),
            exchange.status,
            secrets.mask_data(dumps(headers)),
            compress(secrets.mask_content(exchange.body)),
            secrets.mask_record(dumps(cookies)) if cookies else None,
            exchange.fetched_at,
            resource,
        )
        self._runner.record(record)
        return record

    def restore(self, record: ResponseRecord) -> Exchange:
        return restore(record, self._secrets)


def restore(record: ResponseRecord, secrets: Secrets) -> Exchange:
    unmask = secrets.unmask
    return Exchange(
        unmask(record.url.encode()).decode(),
        record.http_status,
        [(name, value) for name, value in json.loads(unmask(record.headers.encode()))],
        unmask(decompress(record.body)),
        [(url, value) for url, value in json.loads(record.cookies or "[]")],
        record.response_id,
        record.fetched_at,
    )
