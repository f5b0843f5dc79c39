import subprocess
import sys

from tests.server.serving import EXPOSED, TOKEN
from tests.support.programs import wait_until
from tests.support.site import call, page


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_spec(start_server, site, tmp_path):
    # The server's only way out is a proxy, and that is the test's own site, which forwards nothing.
    server = start_server(*EXPOSED, "--proxy", site.origin, "--retries", 0, "--max-seeds", 5)
    site.otherwise = page(call("/api/price"))
    path = server.crawl("http://shop.test/", options={"robots": False})
    (known,) = wait_until(lambda: server.exported(path))
    ids = {"crawl": known["crawlId"], "page_set": known["jobId"], "job": known["jobId"]}
    # Mostly ids that exist, or the routes would answer little but 404.
    (tmp_path / "schemathesis.toml").write_text(
        "".join(f'[dictionaries.{name}]\nvalues = ["{value}"]\n' for name, value in ids.items())
        + "[parameters]\n"
        + "".join(f'"path.{name}" = {{dictionary = "{name}", probability = 0.8}}\n' for name in ids)
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    done = subprocess.run(
        [
            *(
                sys.executable,
                "-m",
                "schemathesis.cli",
                "run",
                f"{server.url}/openapi.json",
                "--checks",
                checks,
            ),
            *(
                "-H",
                f"Authorization: Bearer {TOKEN}",
                "--phases",
                "fuzzing",
                "--max-examples",
                "10",
                "--seed",
                "1",
            ),
        ],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "passed" in done.stdout
