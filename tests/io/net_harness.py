"""What the tests of the network share. Their arguments are net_driver and the build folder."""
import contextlib
import pathlib
import random
import subprocess
import sys
import tempfile
import unittest

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "support"))
from mock_server import MockServer, offline_environment  # noqa: E402

DRIVER, BUILD = sys.argv[1], pathlib.Path(sys.argv[2])
NOISE = random.Random(1).randbytes(1_000_003)


class Client:
    """Every secret in the tests has the word SECRET, and no message may."""

    def __init__(self, process: subprocess.Popen, scratch: pathlib.Path) -> None:
        self.process, self.output = process, scratch / "output"

    def ask(self, *words: object) -> tuple[int, str]:
        self.output.write_bytes(b"")
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        status, _, text = self.process.stdout.readline().rstrip("\n\t").partition(" ")
        assert status == "0" or "SECRET" not in text.replace("AWS_SECRET_ACCESS_KEY", ""), text
        return int(status), text

    def do(self, *words: object) -> str:
        status, text = self.ask(*words)
        assert status == 0, text
        return text

    def fails(self, wanted: str, *words: object) -> str:
        status, text = self.ask(*words)
        assert status != 0 and wanted in text, f"wanted '{wanted}', got {status} '{text}'"
        return text

    def read(self, *urls: str, piece: int = 0) -> bytes:
        """Those URLs one after another, or else the ones that are open."""
        if urls:
            assert "SECRET" not in self.do("open", *urls)
        self.do("read", piece, self.output)
        return self.output.read_bytes()

    def read_fails(self, wanted: str) -> str:
        return self.fails(wanted, "read", 0, self.output)

    def fetch(self, url: str, json: str = "", *headers: str) -> tuple[bytes, str]:
        final_url = self.do("fetch", url, self.output, 0, json, *headers)
        return self.output.read_bytes(), final_url

    def counts(self) -> dict[str, int]:
        return dict(zip(("requests", "retries", "received", "sent"), map(int, self.do("counts").split())))


class NetTest(unittest.TestCase):
    """Each test has a home folder, and a mock that serves `files`, where a.tif holds NOISE."""

    def setUp(self) -> None:
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.home = pathlib.Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.files = self.home / "files"
        self.files.mkdir()
        (self.files / "a.tif").write_bytes(NOISE)
        self.server = self.mock()
        self.url = self.server.url + "/a.tif"

    def mock(self, **options: float) -> MockServer:
        return self.stack.enter_context(MockServer(self.files, **options))

    def client(self, **variables: str) -> Client:
        process = subprocess.Popen([DRIVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                   env=offline_environment(self.home, **variables))
        self.addCleanup(lambda: self.assertEqual((process.communicate(timeout=20)[0], process.returncode), ("", 0)))
        return Client(process, self.home)

    def assert_noise(self, got: bytes, times: int = 1) -> None:
        self.assertTrue(got == NOISE * times, f"{len(got)} other bytes came")


def main() -> None:
    result = unittest.main(argv=[sys.argv[0], *sys.argv[3:]], exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 77 if len(result.skipped) == result.testsRun else 0)
