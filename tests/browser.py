"""Real libraries and a real Chromium, for comparing what pageset detects with what a browser requests."""

import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.programs import lacking, need

# Without these, Chromium makes connections of its own.
QUIET = ("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync")
# For each context it would draw its own address bar in further processes, which doubles the cost of a test.
LEAN = (
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,"
    "SpareRendererForSitePerProcess,BackForwardCache,HttpsUpgrades,Translate,MediaRouter,OptimizationHints",
)
NODE_MODULES = Path(__file__).parent / "node_modules"


def node_file(path):
    file = NODE_MODULES / path
    need("node")
    if not file.exists():
        lacking(f"{path} is missing: run `npm install --prefix tests`")
    return file


def chromium_program():
    return shutil.which("chromium-browser") or need("chromium")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    # The shell has the same engine and no window of its own to set up, which is a quarter of a page's cost.
    program = shutil.which("chromium-headless-shell") or chromium_program()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, *LEAN])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def serving(answer):
    """Serves `answer(target) -> (content type, body)` on loopback. Gives its origin and its requests."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.command, self.path, self.headers))
            content_type, body = answer(self.path)
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
