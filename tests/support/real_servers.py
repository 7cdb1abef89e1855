"""nginx and MinIO on loopback, for as long as a `with` lasts. Each skips the test where it is not installed."""
import contextlib
import dataclasses
import pathlib
import shutil
import socket
import subprocess
import time
import unittest
from typing import Callable, Iterator, Mapping, Sequence

from mock_server import offline_environment

MINIO_KEY, MINIO_SECRET, MINIO_REGION = "tester", "SECRET/of+the=tests", "eu-north-1"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(command: Sequence[str], log: pathlib.Path, is_ready: Callable[[], bool],
            environment: Mapping[str, str] | None = None) -> Iterator[None]:
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server:
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start: {log.read_text()}")
                time.sleep(0.02)
            yield
        finally:
            server.kill()


@dataclasses.dataclass
class Nginx:
    url: str
    certificate: pathlib.Path  # for 127.0.0.1 alone
    log: pathlib.Path  # a line for each request: its connection's number and its protocol


@contextlib.contextmanager
def nginx(folder: pathlib.Path, scratch: pathlib.Path, directives: str = "") -> Iterator[Nginx]:
    """Serves `folder` over TLS and HTTP/2."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not program or not shutil.which("openssl"):
        raise unittest.SkipTest("`src/cmake/setup servers` installs nginx and openssl")
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
                   "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem".split(),
                   cwd=scratch, check=True, capture_output=True)
    port = free_port()
    temporaries = "".join(f"{kind}_temp_path {scratch}/{kind};"
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (scratch / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {scratch}/nginx.pid; events {{}}
        http {{
            {temporaries}
            log_format brief '$connection $server_protocol'; access_log {scratch}/access.log brief;
            server {{
                listen 127.0.0.1:{port} ssl http2; root {folder};
                ssl_certificate {scratch}/certificate.pem; ssl_certificate_key {scratch}/key.pem;
                {directives}
            }}
        }}""")
    with running([program, "-e", "stderr", "-c", str(scratch / "nginx.conf")], scratch / "nginx.log",
                 (scratch / "nginx.pid").exists):
        yield Nginx(f"https://127.0.0.1:{port}", scratch / "certificate.pem", scratch / "access.log")


@contextlib.contextmanager
def minio(build: pathlib.Path, scratch: pathlib.Path, bucket: str, host: str = "127.0.0.1") -> Iterator[str]:
    """Gives the endpoint of a store with one empty, private bucket."""
    program = shutil.which(build / "conda/minio/bin/minio") or shutil.which("minio")
    if not program:
        raise unittest.SkipTest("`src/cmake/conda minio` installs MinIO")
    (scratch / "store" / bucket).mkdir(parents=True)
    address, log = f"{host}:{free_port()}", scratch / "minio.log"
    environment = offline_environment(scratch, MINIO_ROOT_USER=MINIO_KEY, MINIO_ROOT_PASSWORD=MINIO_SECRET,
                                      MINIO_SITE_REGION=MINIO_REGION, MINIO_UPDATE="off", MINIO_BROWSER="off",
                                      MINIO_CALLHOME_ENABLE="off")
    with running([program, "server", "--address", address, str(scratch / "store")], log,
                 lambda: "API:" in log.read_text(), environment):
        yield f"http://{address}"
