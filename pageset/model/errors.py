"""One exception tree. A library's errors are translated into it where they arise."""


class PagesetError(Exception):
    """Something stopped pageset; the message says what, where and what to do."""

    exit_status = 1


class UsageError(PagesetError):
    """An argument or an input file is wrong."""

    exit_status = 2


class RecipeError(UsageError):
    """A recipe is wrong."""


class PluginError(PagesetError):
    """A plugin cannot be loaded."""


class StoreError(PagesetError):
    """The database cannot be opened, read or written."""


class NotFound(PagesetError):
    """No single crawl, page set or job answers to a name."""


class JobError(PagesetError):
    """One job failed. `code` is stable and goes into exports."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class BadReply(JobError, ValueError):
    """A body is not what its reader expects, such as an HTML notice in place of JSON."""
