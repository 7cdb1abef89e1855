"""TLS and HTTP/2 against nginx, and signatures against MinIO, from reads on several threads."""
from net_harness import BUILD, NOISE, NetTest, main
from real_servers import MINIO_KEY, MINIO_SECRET, minio, nginx


class Servers(NetTest):
    def test_tls_and_http2(self):
        server = self.stack.enter_context(nginx(self.files, self.home, f"location /down {{ return 302 {self.url}; }}"))
        url = server.url + "/a.tif"
        client = self.client(CURL_CA_BUNDLE=str(server.certificate))
        self.assert_noise(client.read(url, url, piece=5000), 2)
        requests = [line.split() for line in server.log.read_text().splitlines()]
        self.assertEqual({protocol for _, protocol in requests}, {"HTTP/2.0"})
        self.assertTrue(4 < len({connection for connection, _ in requests}) <= 64)
        client.do("hurry")
        client.fails("not found (HTTP 404)", "open", url + "f")
        self.assert_noise(client.read(url, piece=100_000))
        client.fails("is not HTTPS", "open", server.url + "/down")
        self.assertEqual(self.server.log, [])
        client.fails("certificate", "open", url.replace("127.0.0.1", "localhost"))
        self.client().fails("certificate is not trusted", "open", url)
        self.client(SSL_CERT_FILE=str(self.home / "absent.pem")).fails("absent.pem", "open", url)

    def test_signatures(self):
        endpoint = self.stack.enter_context(minio(BUILD, self.home, "bucket"))
        keys = {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": MINIO_KEY, "AWS_SECRET_ACCESS_KEY": MINIO_SECRET}
        client = self.client(**keys)  # with the wrong region
        urls = [f"s3://bucket/{key}" for key in ("a.tif", "year=2024/a b+c&é%20~(1).tif", "year=2024/x/?#.tif")]
        for url in urls:
            client.do("put", url, self.files / "a.tif")
        self.assert_noise(client.read(*urls, piece=200_000), 3)
        listed = [f"{url} {len(NOISE)}" for url in urls]
        self.assertEqual(client.do("list", "s3://bucket", "deep").split("\t"), listed)
        self.assertEqual(client.do("list", "s3://bucket/year=2024/").split("\t"),
                         [listed[1], "s3://bucket/year=2024/x/ 0"])

        (self.files / "large").write_bytes(NOISE * 3)
        client.do("put", urls[0], self.files / "large")
        client.read_fails("the object changed")
        self.assert_noise(client.read(urls[0]), 3)
        (self.files / "empty").write_bytes(b"")
        client.do("put", urls[0], self.files / "empty")
        self.assertEqual(client.read(urls[0]), b"")
        client.do("delete", urls[0])
        client.fails("HTTP 404 NoSuchKey", "open", urls[0])
        self.client(AWS_ENDPOINT_URL=endpoint).fails("AccessDenied); the request was not signed", "open", urls[1])
        self.client(**{**keys, "AWS_SECRET_ACCESS_KEY": "SECRET"}).fails("SignatureDoesNotMatch", "open", urls[1])


main()
