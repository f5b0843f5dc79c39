"""An ordinary Firefox, driven over its own protocol, Marionette. Playwright wants a build of its own."""

import json
import shutil
import socket
from contextlib import contextmanager

from tests.support.programs import free_port, need, serving


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.send("NewSession", acceptInsecureCerts=True, timeouts={"implicit": 30_000})

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert error is None, error
        return result.get("value")

    def _on(self, selector, command, **arguments):
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        return self.send(command, id=element, **arguments)

    def click(self, selector):
        self._on(selector, "ElementClick")

    def type(self, selector, text):
        self._on(selector, "ElementSendKeys", text=text)

    def text(self, selector):
        return self._on(selector, "GetElementText")


@contextmanager
def firefox(profile):
    port, program = free_port(), shutil.which("firefox") or need("firefox-esr")
    profile.mkdir()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});')
    with (
        serving([program, "--headless", "--marionette", "--no-remote", "--profile", profile], port),
        socket.create_connection(("127.0.0.1", port), 60) as connection,
        connection.makefile("rwb") as stream,
    ):
        yield Firefox(stream)
