"""Using the web page."""

from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def pressed(tab, name):
    """Clicks the button or link of that name."""
    button, link = (tab.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    button.or_(link).first.click()


def rows_of(tab):
    return tab.locator("#grid tbody tr")


def downloaded(tab, link=None):
    """The file's name and text."""
    with tab.expect_download() as download:
        link.click() if link else pressed(tab, "Download")
    return download.value.suggested_filename, Path(download.value.path()).read_text()
