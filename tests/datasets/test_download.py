"""Downloads from a server on the loopback interface."""

import gc
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reliab_cli.datasets.catalogue import download
from reliab_cli.datasets.catalogue.entries import Entry, RemoteFile, catalogue

GOOD = b"@relation 'x: -C 1'\n@attribute y {0,1}\n@attribute a numeric\n@data\n1,2.5\n0,3.5\n"
# Status, declared length and body.
ANSWERS = {
    "good": (200, len(GOOD), GOOD),
    "cut off": (200, len(GOOD), GOOD[:30]),
    "cut off silently": (200, None, GOOD[:30]),
    "altered": (200, len(GOOD), GOOD.replace(b"2.5", b"9.5")),
    "absent": (404, 0, b""),
    "busy": (503, 0, b""),
    "page": (200, None, b"<!DOCTYPE html><html><body>Sign in</body></html>"),
    "endless": (200, None, GOOD * 1000),  # sent over and over
}


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves the benchmark `pond`. Each request takes the next of `script`; the last one stays."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = server.script[min(server.requests, len(server.script) - 1)]
            status, length, body = ANSWERS[answer]
            server.requests += 1
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)
            while answer == "endless":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.hung_up = ["good"], 0, threading.Event()
    server.handle_error = lambda *_: server.hung_up.set()
    url = f"http://127.0.0.1:{server.server_port}/pond.arff"
    file = RemoteFile("pond.arff", hashlib.sha256(GOOD).hexdigest(), len(GOOD), url)
    monkeypatch.setitem(catalogue(), "pond", Entry("pond", "multilabel", "pond", "a pond", files=(file,)))
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setenv("RELIAB_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_download_is_kept_and_then_serves_offline(server, reliab, tmp_path):
    assert reliab("data", "fetch", "pond").exit_code == 0
    assert stored(tmp_path) == {"pond.arff": GOOD}
    assert "6.000" in reliab("data", "info", "pond").stdout
    assert server.requests == 1
    assert "cached" in next(line for line in reliab("data", "list").stdout.splitlines() if "pond" in line)


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [
        ("cut off", "cut off", 3),
        ("cut off silently", "cut off after 30 of", 3),
        ("altered", "checksum", 3),
        ("absent", "404", 1),
        ("busy", "503", 3),
        ("page", "HTML web page", 1),
        ("endless", "far larger", 1),
    ],
)
def test_a_bad_download_is_explained_and_not_kept(server, reliab, tmp_path, answer, cause, attempts):
    server.script = [answer]
    result = reliab("data", "fetch", "pond")
    assert (result.exit_code, server.requests) == (2, attempts)
    assert cause in result.stderr.splitlines()[-1]
    assert stored(tmp_path) == {}
    server.script = ["good"]
    assert reliab("data", "fetch", "pond").exit_code == 0


def test_an_abandoned_download_closes_its_connection(server, reliab):
    server.script = ["endless"]
    gc.disable()  # a collection would close it too, but only by chance
    try:
        assert reliab("data", "fetch", "pond").exit_code == 2
        assert server.hung_up.wait(10)
    finally:
        gc.enable()


def test_a_passing_fault_is_retried(server, reliab, tmp_path):
    server.script = ["busy", "cut off", "good"]
    assert reliab("data", "info", "pond").exit_code == 0
    assert stored(tmp_path) == {"pond.arff": GOOD}


def test_a_damaged_copy_is_fetched_again(server, reliab, tmp_path):
    reliab("data", "fetch", "pond")
    next(tmp_path.rglob("pond.arff")).write_bytes(GOOD[:-4])
    assert "6.000" in reliab("data", "info", "pond").stdout
    assert server.requests == 2


def test_without_a_connection_the_message_offers_a_data_folder(server, reliab):
    server.shutdown()
    server.server_close()
    result = reliab("data", "fetch", "pond")
    assert result.exit_code == 2
    assert "cannot be reached" in result.stderr
    assert "--data-dir" in result.stderr


def test_all_names_are_checked_before_any_download(server, reliab):
    result = reliab("data", "fetch", "pond", "bibtx")
    assert (result.exit_code, server.requests) == (2, 0)
    assert "Did you mean 'bibtex'" in result.stderr
