"""Downloads from a server on the loopback interface."""

import gc
import hashlib
import os
import shutil
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reliab_cli.datasets.catalogue import download
from reliab_cli.datasets.catalogue.entries import Entry, RemoteFile, catalogue


def in_pieces(body, size):
    return [body[start : start + size] for start in range(0, len(body), size)]


def framed(chunk):
    return b"%x\r\n%s\r\n" % (len(chunk), chunk)


GOOD = b"@relation 'x: -C 1'\n@attribute y {0,1}\n@attribute a numeric\n@data\n1,2.5\n0,3.5\n"
LONG = GOOD + b"1,2.5\n" * 50_000
# Status, declared length and body.
ANSWERS = {
    "good": (200, len(GOOD), GOOD),
    "cut off": (200, len(GOOD), GOOD[:30]),
    "cut off silently": (200, None, GOOD[:30]),
    "altered": (200, len(GOOD), GOOD.replace(b"2.5", b"9.5")),
    "absent": (404, 0, b""),
    "busy": (503, 0, b""),
    "page": (200, None, b"<!DOCTYPE html><html><body>Sign in</body></html>"),
    "chunked": (200, None, b"".join(map(framed, [*in_pieces(LONG, 4096), b""]))),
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
            if answer == "chunked":
                self.send_header("Transfer-Encoding", "chunked")
            if server.retry_after is not None:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()
            self.wfile.write(body)
            while answer == "endless":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.hung_up = ["good"], 0, threading.Event()
    server.handle_error = lambda *_: server.hung_up.set()
    server.retry_after = None

    def enter(content, scheme="http"):
        url = f"{scheme}://127.0.0.1:{server.server_port}/pond.arff"
        file = RemoteFile("pond.arff", hashlib.sha256(content).hexdigest(), len(content), url)
        monkeypatch.setitem(catalogue(), "pond", Entry("pond", "multilabel", "pond", "a pond", files=(file,)))

    server.enter = enter
    enter(GOOD)
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setenv("RELIAB_CACHE", str(tmp_path))
    monkeypatch.delenv("RELIAB_OFFLINE")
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


def test_a_reply_in_small_chunks_is_not_taken_for_a_large_one(server, reliab, tmp_path):
    server.script = ["chunked"]
    server.enter(LONG)
    assert reliab("data", "fetch", "pond").exit_code == 0
    assert stored(tmp_path) == {"pond.arff": LONG}


@pytest.mark.parametrize(("asked", "pause"), [("7", 7), ("a date", 20), ("soon", 0)])
def test_the_pause_that_a_server_asks_for_is_kept(server, reliab, monkeypatch, asked, pause):
    pauses = []
    monkeypatch.setattr(download.time, "sleep", pauses.append)
    server.script = ["busy", "good"]
    server.retry_after = formatdate(time.time() + 20, usegmt=True) if asked == "a date" else asked
    assert reliab("data", "fetch", "pond").exit_code == 0
    assert pauses == [pytest.approx(pause, rel=0.5)]


def test_a_long_pause_is_reported_and_not_sat_out(server, reliab):
    server.script, server.retry_after = ["busy"], "3600"
    result = reliab("data", "fetch", "pond")
    assert (result.exit_code, server.requests) == (2, 1)
    assert "a wait of 3,600 s" in result.stderr


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_failure_is_named_with_a_remedy_that_works(
    server, reliab, monkeypatch, tmp_path_factory
):
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key.pem", "certificate.pem"))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pond -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = server.get_request

    def accept_securely():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept_securely
    server.enter(GOOD, "https")
    result = reliab("data", "fetch", "pond")
    assert (result.exit_code, result.stderr.count("Downloading")) == (2, 1)
    assert "certificate cannot be verified" in result.stderr
    assert "REQUESTS_CA_BUNDLE" in result.stderr
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert reliab("data", "fetch", "pond").exit_code == 0


@pytest.mark.skipif(os.name != "posix", reason="file modes")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_downloads_and_parsed_arrays_get_the_umasks_mode(server, reliab, tmp_path, umask, mode):
    server.script = ["chunked"]
    server.enter(LONG)
    previous = os.umask(umask)
    try:
        assert reliab("data", "info", "pond").exit_code == 0
    finally:
        os.umask(previous)
    modes = {path.suffix: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_file()}
    assert modes == {".arff": mode, ".npz": mode}


def test_a_cache_that_cannot_be_written_is_named_before_any_request(server, reliab, write, monkeypatch):
    monkeypatch.setenv("RELIAB_CACHE", str(write("home", "a file") / "cache"))
    result = reliab("data", "fetch", "pond")
    assert (result.exit_code, server.requests, len(result.stderr.splitlines())) == (2, 0, 1)
    assert "Set RELIAB_CACHE" in result.stderr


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


def test_offline_nothing_is_requested_and_a_sound_copy_still_serves(server, reliab, monkeypatch, tmp_path):
    monkeypatch.setenv("RELIAB_OFFLINE", "1")
    result = reliab("data", "fetch", "pond")
    assert (result.exit_code, server.requests, len(result.stderr.splitlines())) == (2, 0, 1)
    assert "RELIAB_OFFLINE" in result.stderr
    monkeypatch.setenv("RELIAB_OFFLINE", "0")
    assert reliab("data", "fetch", "pond").exit_code == 0
    monkeypatch.setenv("RELIAB_OFFLINE", "1")
    assert reliab("data", "fetch", "pond").exit_code == 0
    next(tmp_path.rglob("pond.arff")).write_bytes(GOOD[:-4])
    assert (reliab("data", "fetch", "pond").exit_code, server.requests) == (2, 1)


def test_offline_a_run_shows_the_set_as_not_available(server, reliab, monkeypatch, tmp_path):
    monkeypatch.setenv("RELIAB_OFFLINE", "1")
    config = tmp_path / "trial.toml"
    config.write_text('datasets = ["emotions", "pond"]\nmethods = ["mlknn"]\n[protocol]\nfolds = 2\n')
    result = reliab("run", "--config", config, "--out", tmp_path / "out", "--jobs", 0)
    assert (result.exit_code, server.requests) == (0, 0)
    assert "RELIAB_OFFLINE" in result.stderr and "shown as not available" in result.stderr
