"""Checks a client's seeds and recipe before the server spends itself on them.

A few lines of a recipe can stand for billions of URLs, or hold a regular expression that never ends. So a
recipe is first compiled in a process of its own, with little time and memory.
"""

import asyncio
import contextlib
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pageset.model.errors import PagesetError, RecipeError, UsageError
from pageset.recipes.compiler import compile_recipe
from pageset.recipes.source import Source
from pageset.recipes.yispider.task import is_task
from pageset.seeds import patterns

_SECONDS = 15
_BYTES = 1 << 30
_turns = asyncio.Semaphore(2)
_ABSOLUTE = re.compile(r"\s*https?://", re.IGNORECASE)
_NOT_ABSOLUTE = "a seed must begin with http:// or https://"
_TOO_COSTLY = f"the recipe takes more than {_SECONDS} s or {_BYTES >> 30} GB to compile"


def check_seeds(urls: Iterable[str], most: int) -> None:
    total = 0
    for url in urls:
        # Anything else would be looked for among the server's files.
        if not _ABSOLUTE.match(url):
            raise UsageError(f"{_NOT_ABSOLUTE}, and {url[:200]!r} does not")
        total += patterns.count(url) if patterns.is_pattern(url) else 1
        if total > most:
            raise UsageError(f"the seeds come to more than {most:,} URLs, the server's --max-seeds")


async def check_recipe(
    text: str, origin: str, variables: Mapping[str, str], seeds: Sequence[str], most: int
) -> str | None:
    """Gives the recipe's name. With the `origin` "task" it must be a YiSpider task."""
    async with _turns:
        answer = await _ask_child(json.dumps([text, origin, variables, seeds, most]).encode())
    if not answer:
        raise RecipeError("the recipe cannot be compiled; the server's log has the details")
    name, error = json.loads(answer)
    if error:
        raise RecipeError(error)
    return None if name is None else str(name)


async def _ask_child(question: bytes) -> bytes:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        return (await asyncio.wait_for(process.communicate(question), _SECONDS))[0]
    except TimeoutError:
        raise RecipeError(_TOO_COSTLY) from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _examine(text: str, origin: str, variables: dict[str, str], seeds: list[str], most: int) -> str | None:
    data = Source(text, origin).data
    if origin == "task" and not is_task(data):
        raise RecipeError('this is no YiSpider task: it has no "request" and no "process"')
    # Compiling a task goes through the hosts of each pattern.
    for url in filter(_ABSOLUTE.match, _texts(data) if is_task(data) else ()):
        check_seeds([url], most)
    try:
        plan = compile_recipe(text, origin=origin, variables=variables, env={})
    except RecipeError as error:
        # One answer for all such seeds, or a client would learn which files exist.
        if re.search("is a file, not a URL|is not an http or https URL|more than one URL", str(error)):
            raise RecipeError(f"{origin}: {_NOT_ABSOLUTE}, and be one valid URL") from None
        raise
    if not all(_ABSOLUTE.match(seed.url) for seed in plan.seeds):
        raise RecipeError(f"{origin}: {_NOT_ABSOLUTE}, and be one valid URL")
    if plan.env_names:
        raise RecipeError(f"{origin}: ${{env.{plan.env_names[0]}}} is closed to clients; use a variable")
    urls = seeds or [seed.url for seed in plan.seeds]
    check_seeds(urls, most)
    for url in urls:
        for kind in plan.kinds:
            kind.matches(next(patterns.expand(url)))
    return plan.name


def _main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_BYTES, _BYTES))
        # It ends even if the server is killed meanwhile.
        resource.setrlimit(resource.RLIMIT_CPU, (2 * _SECONDS, 2 * _SECONDS))
    try:
        answer = [_examine(*json.load(sys.stdin)), None]
    except PagesetError as error:
        answer = [None, str(error)]
    except (MemoryError, RecursionError, TimeoutError):
        answer = [None, _TOO_COSTLY]
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _main()
