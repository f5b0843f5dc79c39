"""`pageset serve` and redis-server as real processes on loopback."""

import re
import subprocess
import tempfile
from pathlib import Path

import httpx
import redis

from tests.support.commands import start
from tests.support.programs import free_port, need, wait_until

TOKEN = "a-token-for-these-tests"
# A name of its own makes a server on loopback behave as one that other machines reach.
EXPOSED = ("--server-name", "crawler.test", "--token", TOKEN)


class Server:
    def __init__(self, folder, *flags, env=None):
        self.folder, self.flags, self.env = Path(folder), flags, env
        self.start()

    def start(self):
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as log:
            self.log = Path(log.name)
            command = ["serve", "--port", 0, "--workers", 1, *self.flags]
            self.process = start(*command, cwd=self.folder, stdout=log, stderr=log, env=self.env)

        def address():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"Serving on (\S+)\n", self.log.read_text())

        self.url = wait_until(address)[1]
        headers = {"Authorization": f"Bearer {TOKEN}"} if TOKEN in self.flags else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def stop(self, *, kill=False):
        self.http.close()
        if self.process.poll() is None:
            (self.process.kill if kill else self.process.terminate)()
            assert self.process.wait(60) == (-9 if kill else 0), self.log.read_text()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def get(self, path, status=200, **query):
        response = self.http.get(path, params=query)
        assert response.status_code == status, response.text
        return response.json()

    def post(self, path, status=200, **body):
        response = self.http.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def crawl(self, *seeds, **fields):
        """Starts a crawl and gives its path."""
        return "/api/crawls/" + self.post("/api/crawls", 201, seeds=seeds, **fields)["crawlId"]

    def wait(self, path, status="finished"):
        return wait_until(lambda: (crawl := self.get(path))["status"] == status and crawl)

    def exported(self, path):
        return self.get(f"{path}/export", format="json")


class RedisServer:
    """It keeps every write on disk, as a Redis that is to survive a kill must."""

    def __init__(self, folder):
        self._command = [need("redis-server"), "--bind", "127.0.0.1", "--dir", str(folder), "--save", ""]
        port = free_port()
        self._command += ["--port", str(port), "--appendonly", "yes", "--appendfsync", "always"]
        self.url = f"redis://127.0.0.1:{port}"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.client.close()
        self._process.kill()
        self._process.wait()
