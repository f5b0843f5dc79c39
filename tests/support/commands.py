"""The command line, run as a user runs it."""

import json
import os
import subprocess
import sys

from tests.support.warm import Warm

COMMAND = [sys.executable, "-m", "pageset"]


def start(*arguments, cold=False, **options):
    """`cold` gives a fresh interpreter whose workers are its own children, for a test of those or of its start."""
    options = {"stderr": subprocess.PIPE, "encoding": "utf-8"} | options
    return (
        subprocess.Popen([*COMMAND, *map(str, arguments)], **options) if cold else Warm(arguments, **options)
    )


def run(*arguments, status=0, input=None, env=None, timeout=180):
    """`status` is the exit status that must come; None takes any."""
    # These are read when the interpreter starts.
    cold = not {"PYTHONPATH", "TZ"}.isdisjoint(env or ())
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with start(*arguments, cold=cold, env=os.environ | (env or {}), **pipes) as process:
        try:
            done = subprocess.CompletedProcess(arguments, 0, *process.communicate(input, timeout))
        finally:
            process.kill()
    done.returncode = process.returncode
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def exported(*arguments):
    return [json.loads(line) for line in run("export", *arguments).stdout.splitlines()]


def comparable(page_sets):
    """Exported sets without what differs between any two crawls: URLs stand for ids, and times go."""
    urls = {each["jobId"]: each["url"] for each in page_sets}
    ids = ("jobId", "parentJobId", "rootJobId", "parentSetId")

    def named(job_id):
        # A call's id begins with its set's.
        return job_id and urls[job_id[:20]] + job_id[20:]

    def clean(record):
        kept = {
            key: value for key, value in record.items() if key not in ("crawlId", "fetchedAt", "attempts")
        }
        kept |= {key: named(record[key]) for key in ids if key in record}
        return kept | ({"jobs": [clean(job) for job in record["jobs"]]} if "jobs" in record else {})

    return [clean(each) for each in page_sets]
