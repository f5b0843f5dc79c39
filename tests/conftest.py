import gc
import os
from pathlib import Path

import pytest
import trustme

import pageset
from tests.support.engines import PROGRAMS, lightpanda_program
from tests.support.programs import Postgres
from tests.support.site import Site
from tests.support.worker_imports import prime_helper

pytest.register_assert_rewrite("tests.support.commands")
# Python's own threshold spends a tenth of the time of imports and crawls on collecting.
gc.set_threshold(30_000, 2, 5)


def pytest_collection_finish():
    # What has been imported stays, so no collection needs to look at it again.
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _workers_start_at_once():
    prime_helper()


@pytest.fixture(autouse=True)
def _own_folder_and_environment(tmp_path, monkeypatch):
    """Each test runs in an empty folder, where the default database lands."""
    monkeypatch.chdir(tmp_path)
    for name in os.environ:
        if name.startswith("PAGESET_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _no_browser(monkeypatch):
    """As without the browser extra. A test that wants a browser names it."""
    folder = str(Path(__file__).parent / "support" / "no_browser")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)


@pytest.fixture(params=PROGRAMS)
def engine(request):
    """The path of each browser in turn."""
    return PROGRAMS[request.param]()


@pytest.fixture
def lightpanda():
    return lightpanda_program()


@pytest.fixture
def make_site():
    sites = []

    def make(**options):
        sites.append(Site(**options))
        return sites[-1]

    yield make
    for site in sites:
        site.close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "test.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def crawl(site):
    """Crawls paths of `site`, or URLs, and gives the sets with their jobs by path."""

    def run(*seeds, **settings):
        urls = [site.url(seed) if seed.startswith("/") else seed for seed in seeds]
        run.last = pageset.crawl(urls, **settings)
        return sets()

    def sets():
        return {
            each.url.removeprefix(site.origin): each for each in run.last.page_sets(jobs=True, links=True)
        }

    def again(command, **settings):
        getattr(run.last, command)(**settings)
        return sets()

    run.again = again
    return run


@pytest.fixture
def certificate():
    """For 127.0.0.1, from the CA in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path("server.pem")
    return Path("server.pem").absolute()
