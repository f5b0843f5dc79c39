"""Real servers that tests start for themselves."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def lacking(reason):
    """Skips the test, but never in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(program, *folders):
    """A program's path."""
    found = shutil.which(program, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        lacking(f"{program} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        # Many conditions open a connection, so a long wait asks less often.
        time.sleep(min(0.02 + waited / 10, 0.25))
    return result


def listens(address):
    """A port on loopback, or the path of a Unix socket."""
    on_port = isinstance(address, int)
    with socket.socket(socket.AF_INET if on_port else socket.AF_UNIX) as probe:
        return probe.connect_ex(("127.0.0.1", address) if on_port else str(address)) == 0


@contextmanager
def serving(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: listens(port))
            yield process
        finally:
            process.kill()


@contextmanager
def nginx(certificate, upstream, prefix="", requests_per_connection=1000):
    """TLS and HTTP/2 in front of a server, which hears what was spoken."""
    port, folder = free_port(), certificate.parent
    paths = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {paths} gzip on; keepalive_requests {requests_per_connection};
          server {{
            listen 127.0.0.1:{port} ssl http2;
            ssl_certificate {certificate}; ssl_certificate_key {certificate};
            location {prefix}/ {{ proxy_pass {upstream}/; proxy_set_header X-Spoken $server_protocol; }}
        }} }}""")
    with serving([need("nginx", "/usr/sbin"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port):
        yield f"https://127.0.0.1:{port}{prefix}"


class Postgres:
    """A throw-away server."""

    def __init__(self):
        self._control = need("pg_ctl", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self.folder = Path(tempfile.mkdtemp(prefix="pageset-postgres-"))
        self._port = free_port()
        self._databases = 0
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("init", "-o", "-U postgres -A trust -E UTF8 --no-sync")
        rules = self.folder / "data" / "pg_hba.conf"
        rules.write_text("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        self.start()

    def _run(self, *arguments):
        command = [self._control, "-D", self.folder / "data", "-w", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        # Only a crash of the machine, not of the server, would need the files synced.
        settings = f"-p {self._port} -k {self.folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._run("start", "-l", self.folder / "log", "-o", settings)

    def stop(self):
        self._run("stop", "-m", "immediate")

    def new_database(self):
        import psycopg

        self._databases += 1
        server = f"postgresql://postgres@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE test{self._databases}")
        return f"{server}/test{self._databases}"

    @contextmanager
    def behind_pgbouncer(self, db):
        """The URL of `db` by way of a pool in transaction mode."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\n"
        )
        user = ["-u", self._user] if self._user else []
        with serving([need("pgbouncer", "/usr/sbin"), *user, settings], port):
            yield db.replace(f":{self._port}/", f":{port}/")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)
