"""A stand-in on loopback for a distant object store: late, slow, and at times failing.

    mock_server.py FOLDER [--delay MS] [--rate MB/s] [--fail SHARE] [--seed N]

prints its URL and serves until its standard input ends. /_stats gives its counts, and /_stats?reset zeroes them.
From Python:

    with MockServer(folder, fail=0.1) as server:
        server.routes["/search"] = lambda call: call.send_json({"features": []})
        run(server.url + "/red.tif", env=offline_environment(home))
        assert server.counts["requests"] == 2

A GET's fate depends only on the seed, its path, its range and how often those were asked for.
"""
import argparse
import collections
import contextlib
import dataclasses
import email.message
import http.server
import json
import os
import pathlib
import random
import re
import sys
import threading
import time
import urllib.parse
from typing import BinaryIO, Callable, Mapping

SLICE_SECONDS = 0.01


def offline_environment(home: pathlib.Path, **more: str) -> dict[str, str]:
    """This one without the user's proxies and credentials. Each provider's endpoint is an unusable URL."""
    private = re.compile(r"(AWS|AZURE|GDAL_HTTP|GDAL_CURL|CPL_AWS|EARTHDATA|PC_SDK|CURL|SSL_CERT|TILEALG_HTTP)_.*|"
                         r"TILEALG_.*_HOSTS|NETRC|.*_proxy", re.I)
    kept = {name: value for name, value in os.environ.items() if not private.fullmatch(name)}
    endpoints = ("AWS_ENDPOINT_URL", "PC_SDK_SAS_URL", "TILEALG_GS_ENDPOINT", "TILEALG_AZURE_ENDPOINT")
    return {**kept, "HOME": str(home), **dict.fromkeys(endpoints, "http://"), **more}


@dataclasses.dataclass
class Seen:
    method: str
    path: str
    query: str
    headers: email.message.Message
    body: bytes
    time: float


class Call(http.server.BaseHTTPRequestHandler):
    """One request, which `seen` describes, and the ways to answer it."""
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "MockServer"
    seen: Seen
    is_counted = False

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.seen = Seen(self.command, urllib.parse.unquote(path), query, self.headers, body, time.monotonic())
        if path == "/_stats":
            counts = json.dumps(self.server.counts).encode()
            if query == "reset":
                self.server.reset()
            self.send_head(200, {}, len(counts))
            self.wfile.write(counts)
            return
        self.server.log.append(self.seen)
        self.server.count("requests")
        self.server.count("connections", not self.is_counted)
        self.is_counted = True
        time.sleep(self.server.delay / 1000)
        prefixes = [prefix for prefix in self.server.routes if self.seen.path.startswith(prefix)]
        if prefixes:
            self.server.routes[max(prefixes, key=len)](self)
        else:
            self.send_file()

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def send_head(self, status: int, headers: Mapping[str, str], length: int) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, status: int, body: bytes = b"", headers: Mapping[str, str] | None = None) -> None:
        self.send_head(status, headers or {}, len(body))
        self.server.count("bytes", len(body))
        self.wfile.write(body)

    def send_json(self, value: object) -> None:
        """With the server's share of faults."""
        body = json.dumps(value).encode()
        length = self.send_head_or_fault(200, {"Content-Type": "application/json"}, len(body), repr(self.seen.body))
        self.server.count("bytes", length)
        self.wfile.write(body[:length])

    def redirect(self, location: str, status: int = 302, **headers: str) -> None:
        self.send(status, headers={"Location": location, **headers})

    def stall(self) -> None:
        """Says nothing more until the server stops."""
        self.close_connection = True
        self.server.stopping.wait()

    def send_head_or_fault(self, status: int, headers: Mapping[str, str], length: int, detail: str) -> int:
        """Returns how much of the body to send."""
        fault = self.server.fault(f"{self.path} {detail}")
        if fault == "busy":
            self.send(503, headers={"Retry-After": str(self.server.retry_after)})
            return 0
        self.send_head(status, headers, length)
        self.close_connection |= fault == "cut"
        return length // 2 if fault == "cut" else length

    def send_file(self, name: str | None = None) -> None:
        """The file of the folder that `name` or the path names, or one range of it. It honours If-Match."""
        parts = pathlib.PurePosixPath((name or self.seen.path).lstrip("/")).parts
        path = self.server.folder.joinpath(*parts)
        if ".." in parts or not path.is_file():
            return self.send(404, b"<Error><Code>NoSuchKey</Code></Error>")
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            size, headers = status.st_size, {"ETag": f'"{status.st_mtime_ns:x}-{status.st_size:x}"'}
            if self.headers.get("If-Match", headers["ETag"]) != headers["ETag"]:
                return self.send(412)
            if self.command == "HEAD":
                return self.send_head(200, {**headers, "Accept-Ranges": "bytes"}, size)
            asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            span = range(int(asked[1]), min(int(asked[2] or size) + 1, size)) if asked else range(size)
            if asked and not span:
                return self.send(416, headers={"Content-Range": f"bytes */{size}"})
            if asked:
                headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
            self.send_paced(file, span[:self.send_head_or_fault(206 if asked else 200, headers, len(span), str(span))])

    def send_paced(self, file: BinaryIO, span: range) -> None:
        rate = self.server.rate * 1e6
        step = max(int(rate * SLICE_SECONDS), 1) if rate else 1 << 22
        began = time.monotonic()
        for start in span[::step]:
            length = min(step, span.stop - start)
            if rate:
                time.sleep(max(began + (start + length - span.start) / rate - time.monotonic(), 0))
            self.server.count("bytes", length)
            self.connection.sendfile(file, start, length)


class MockServer(http.server.ThreadingHTTPServer):
    """`delay` is in ms before each reply, and `rate` in MB/s for each connection. Of the share `fail` of replies,
    half are a 503 with Retry-After, and half are cut in mid-body. `routes` answers paths by their longest prefix."""
    request_queue_size = 1024

    def __init__(self, folder: pathlib.Path, delay: float = 0, rate: float = 0, fail: float = 0, seed: int = 0,
                 retry_after: int = 0) -> None:
        super().__init__(("127.0.0.1", 0), Call)
        self.folder, self.delay, self.rate, self.fail, self.seed = folder, delay, rate, fail, seed
        self.retry_after = retry_after
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes: dict[str, Callable[[Call], None]] = {}
        self.lock = threading.Lock()
        self.stopping = threading.Event()
        self.reset()

    def __enter__(self) -> "MockServer":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def reset(self) -> None:
        self.counts = dict.fromkeys(("requests", "bytes", "connections", "failures"), 0)
        self.log: list[Seen] = []
        self.asked: collections.Counter[str] = collections.Counter()

    def count(self, name: str, amount: int = 1) -> None:
        with self.lock:
            self.counts[name] += amount

    def fault(self, request: str) -> str | None:
        with self.lock:
            self.asked[request] += 1
            dice = random.Random(f"{self.seed} {request} {self.asked[request]}")
        if dice.random() >= self.fail:
            return None
        self.count("failures")
        return dice.choice(("busy", "cut"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path)
    for name in "--delay", "--rate", "--fail":
        parser.add_argument(name, type=float, default=0)
    for name in "--seed", "--retry-after":
        parser.add_argument(name, type=int, default=0)
    with MockServer(**vars(parser.parse_args())) as server:
        print(server.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
