"""Which credentials go to which mock, from reads on several threads."""
import base64
import time
import urllib.parse

from net_harness import NetTest, main

KEYS = {"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "SECRET", "AWS_SESSION_TOKEN": "SECRET-TOKEN"}


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


class Test(NetTest):
    def assert_got_no_secret(self, server):
        self.assertTrue(server.log)
        for seen in server.log:
            self.assertNotIn("SECRET", str(seen.headers) + seen.query)
            self.assertNotIn("Authorization", seen.headers)


class Buckets(Test):
    def setUp(self):
        super().setUp()
        self.server.routes["/bucket/"] = lambda call: call.send_file("a.tif")
        (self.home / ".aws").mkdir()

    def s3(self, **variables):
        return self.client(AWS_ENDPOINT_URL=self.server.url, **variables)

    def signer(self, **variables):
        self.s3(**variables).do("open", "s3://bucket/a.tif")
        scope = self.server.log[-1].headers.get("Authorization", "=").split("=")[1].split("/")
        return scope[0] and f"{scope[0]} {scope[2]}"

    def test_keys_come_from_the_environment_then_the_profile(self):
        self.assertEqual(self.signer(), "")
        (self.home / ".aws/credentials").write_text(
            "\ufeff# note\r\n[default]\r\naws_access_key_id=DEFAULT\r\naws_secret_access_key = SECRET\r\n"
            "[ work ]\n;aws_access_key_id = OLD\nAWS_ACCESS_KEY_ID = WORK\naws_secret_access_key = SECRET")
        (self.home / ".aws/config").write_text("[profile work]\nregion = eu-west-3\n[profile sso]\nsso_account_id = 1")
        self.assertEqual(self.signer(), "DEFAULT us-east-1")
        self.assertEqual(self.signer(AWS_PROFILE="work"), "WORK eu-west-3")
        self.assertEqual(self.signer(AWS_PROFILE="work", AWS_REGION="a-1", AWS_DEFAULT_REGION="b", **KEYS), "ENV a-1")
        headers = self.server.log[-1].headers
        self.assertEqual((headers["x-amz-security-token"], headers["x-amz-content-sha256"]),
                         ("SECRET-TOKEN", "UNSIGNED-PAYLOAD"))
        self.assertNotIn("x-amz-request-payer", headers)
        self.assertEqual(self.signer(AWS_NO_SIGN_REQUEST="YES", **KEYS), "")
        self.s3(AWS_PROFILE="other").fails("profile 'other' is in neither", "open", "s3://bucket/a.tif")
        self.s3(AWS_SECRET_ACCESS_KEY="SECRET").fails("only one of", "open", "s3://bucket/a.tif")
        self.server.routes["/bucket/"] = lambda call: call.send(403)
        self.s3(AWS_PROFILE="sso").fails("sso_account_id is not followed", "open", "s3://bucket/a.tif")

    def test_the_requester_pays_on_request(self):
        self.signer(AWS_REQUEST_PAYER="requester", **KEYS)
        self.assertIn("x-amz-request-payer", self.server.log[-1].headers["Authorization"])
        self.s3(AWS_REQUEST_PAYER="requester").fails("no AWS keys", "open", "s3://bucket/a.tif")
        self.s3(**KEYS).fetch("s3://bucket/a.tif", "", "x-amz-request-payer: requester")
        self.assertNotIn("x-amz-request-payer", self.server.log[-1].headers)

    def test_a_region_is_learnt_once(self):
        self.server.routes["/bucket/"] = lambda call: (
            call.send_file("a.tif") if "/us-west-2/" in call.headers["Authorization"]
            else call.send(301, headers={"x-amz-bucket-region": "us-west-2"}))
        self.assert_noise(self.s3(**KEYS).read("/vsis3/bucket/a.tif"))
        self.assertEqual(self.server.counts["requests"], 3)

    def test_keys_that_expire_are_read_again(self):
        profile = "[default]\naws_access_key_id = {}\naws_secret_access_key = SECRET"
        (self.home / ".aws/credentials").write_text(profile.format("OLD"))
        client = self.s3()
        client.do("open", "s3://bucket/a.tif")
        self.server.routes["/bucket/"] = lambda call: (
            call.send_file("a.tif") if "=NEW/" in call.headers["Authorization"]
            else call.send(400, b"<Code>ExpiredToken</Code>"))
        client.read_fails("ExpiredToken")
        (self.home / ".aws/credentials").write_text(profile.format("NEW"))
        self.assert_noise(client.read(piece=100_000))

    def test_hosts_of_buckets(self):
        """The mock is the proxy, so it sees which host is meant, and no name is looked up."""
        self.server.routes["http://"] = lambda call: call.send_file("a.tif")
        for url, variables, wanted in (
                ("s3://b/x y+=.tif", {}, "http://store.invalid/b/x y+=.tif"),
                ("s3://b/k", {"AWS_VIRTUAL_HOSTING": "TRUE"}, "http://b.store.invalid/k"),
                ("s3://b.c/k", {"AWS_VIRTUAL_HOSTING": "TRUE"}, "http://store.invalid/b.c/k")):
            for proxy in "http_proxy", "GDAL_HTTP_PROXY":
                self.client(AWS_S3_ENDPOINT="store.invalid", AWS_HTTPS="NO", **{proxy: self.server.url},
                            **variables).do("open", url)
                self.assertEqual(self.server.log.pop().path, wanted)

    def test_google_and_azure(self):
        client = self.client(TILEALG_GS_ENDPOINT=self.server.url, **KEYS)
        self.assert_noise(client.read("gs://bucket/a.tif", "/vsigs/bucket/a.tif"), 2)
        self.assert_got_no_secret(self.server)
        self.server.reset()
        client = self.client(TILEALG_AZURE_ENDPOINT=self.server.url, AZURE_STORAGE_SAS_TOKEN="?sig=SECRET%2B")
        self.assert_noise(client.read("az://bucket/a.tif", self.url), 2)
        self.assertEqual({seen.query for seen in self.server.log}, {"sig=SECRET%2B"})
        self.client(TILEALG_AZURE_ENDPOINT="").fails("AZURE_STORAGE_ACCOUNT", "open", "az://bucket/a.tif")

    def test_listings_are_paged(self):
        def page(call):
            query = dict(urllib.parse.parse_qsl(call.seen.query))
            key, more = ("b&amp;", "") if query.get("continuation-token") == "1+/=" else ("a", "1+/=")
            call.send(200, f"<ListBucketResult><Prefix>p</Prefix><NextContinuationToken>{more}</NextContinuationToken>"
                           f"<Contents><Key>{query['prefix']}{key}</Key><Size>5</Size></Contents>"
                           "</ListBucketResult>".encode())
        self.server.routes["/bucket/"] = page
        client = self.s3()
        self.assertEqual(client.do("list", "s3://bucket/p/"), "s3://bucket/p/a 5\ts3://bucket/p/b& 5")
        self.server.routes["/bucket/"] = lambda call: call.send(200, b"<Other/>")
        client.fails("not a listing", "list", "s3://bucket")

    def test_no_credential_follows_a_redirect_or_a_link_to_another_host(self):
        other = self.mock()
        self.server.routes["/"] = self.server.routes["/bucket/"] = lambda call: call.redirect(other.url + "/a.tif")
        (self.home / ".netrc").write_text("machine 127.0.0.1 login me password SECRET\ndefault login me password x")
        client = self.s3(EARTHDATA_TOKEN="SECRET", TILEALG_EARTHDATA_HOSTS=self.server.url,
                         TILEALG_NETRC_HOSTS=self.server.url, TILEALG_AZURE_ENDPOINT=self.server.url,
                         AZURE_STORAGE_SAS_TOKEN="sig=SECRET", **KEYS)
        urls = "s3://bucket/a", "az://bucket/a", self.url, self.url.replace("//", "//me:SECRET@"), other.url + "/a.tif"
        self.assert_noise(client.read(*urls), 5)
        client.fetch(self.url, "", "X-Key: SECRET")
        self.assertLessEqual({"Bearer SECRET", basic("me:SECRET")},
                             {seen.headers["Authorization"] for seen in self.server.log})
        self.assert_got_no_secret(other)


class Earthdata(Test):
    """The data host sends strangers to the login host, and those with a cookie or a token to a signed URL."""

    def setUp(self):
        super().setUp()
        self.login, self.store, self.signature = self.mock(), self.mock(), "1"
        self.variables = {"TILEALG_NETRC_HOSTS": self.login.url, "TILEALG_EARTHDATA_HOSTS": self.server.url}
        self.server.routes["/"] = lambda call: (
            call.redirect(f"{self.store.url}/a.tif?sig={self.signature}", 303)
            if call.headers["Cookie"] == "session=1" or call.headers["Authorization"] == "Bearer SECRET"
            else call.redirect(self.login.url + "/authorize"))
        self.server.routes["/welcome"] = lambda call: call.redirect("/a.tif", **{"Set-Cookie": "session=1; Path=/"})
        self.login.routes["/"] = lambda call: (
            call.redirect(self.server.url + "/welcome") if call.headers["Authorization"] == basic("me:SECRET")
            else call.send(401))
        self.store.routes["/"] = lambda call: (
            call.send_file() if call.seen.query == f"sig={self.signature}" else call.send(403))

    def test_netrc_logs_in_once_and_an_expired_signature_is_renewed(self):
        (self.home / ".netrc").write_text("machine 127.0.0.1 login me password SECRET\n")
        client = self.client(**self.variables)
        client.do("open", *[self.url] * 8)
        self.assertEqual(self.login.counts["requests"], 1)
        asked = self.server.counts["requests"]
        self.assert_noise(client.read(piece=300_000), 8)
        self.assertEqual(self.server.counts["requests"], asked)
        self.signature = "2"
        self.assert_noise(client.read() + client.read(), 16)
        self.assertEqual((self.server.counts["requests"], self.login.counts["requests"]), (asked + 8, 1))
        self.assert_got_no_secret(self.server)
        self.assert_got_no_secret(self.store)

    def test_a_wrong_password_is_tried_once(self):
        (self.home / ".netrc").write_text("machine 127.0.0.1 login me password SECRET-WRONG\n")
        client = self.client(**self.variables)
        for _ in range(2):
            client.fails("a login is needed", "open", *[self.url] * 8)
        self.assertEqual(sum("Authorization" in seen.headers for seen in self.login.log), 1)

    def test_a_token(self):
        self.assert_noise(self.client(EARTHDATA_TOKEN="SECRET\n", **self.variables).read(self.url))
        self.assertEqual(self.login.log, [])
        self.assert_got_no_secret(self.store)

    def test_without_either_the_message_says_what_to_set(self):
        message = self.client(**self.variables).fails("EARTHDATA_TOKEN", "open", *[self.url] * 3)
        self.assertIn(f"{self.url}: redirected to {self.login.url}/authorize: a login is needed", message)

    def test_by_default_neither_goes_to_these_hosts(self):
        (self.home / ".netrc").write_text("machine 127.0.0.1 login me password SECRET\n")
        self.client(EARTHDATA_TOKEN="SECRET").fails("TILEALG_NETRC_HOSTS", "open", self.url)
        self.assert_got_no_secret(self.server)
        self.assert_got_no_secret(self.login)


class Planetary(Test):
    def setUp(self):
        super().setUp()
        self.signer, self.token, self.lifetime = self.mock(), "sig=SECRET1", 3000
        self.signer.routes["/token/account/container"] = lambda call: call.send_json({
            "token": self.token,
            "msft:expiry": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.lifetime))})
        self.server.routes["/account/"] = lambda call: (
            call.send_file("a.tif") if call.seen.query == self.token or "public" in call.path else call.send(403))
        self.blob = self.server.url + "/account/container/a.tif"
        self.reader = self.client(TILEALG_PLANETARY_HOSTS=self.server.url, PC_SDK_SAS_URL=self.signer.url + "/token",
                                  PC_SDK_SUBSCRIPTION_KEY="SECRET-KEY")

    def test_one_token_serves_a_container_until_it_is_refused(self):
        self.assert_noise(self.reader.read(*[self.blob] * 5), 5)
        self.assertEqual([seen.headers["Ocp-Apim-Subscription-Key"] for seen in self.signer.log], ["SECRET-KEY"])
        self.token = "sig=SECRET2"
        self.assert_noise(self.reader.read(piece=100_000), 5)
        self.assertEqual(self.signer.counts["requests"], 2)
        self.assertFalse(any("SECRET-KEY" in str(seen.headers) for seen in self.server.log))
        self.server.routes["/account/"] = lambda call: call.send(403)
        self.reader.read_fails("token was refused")

    def test_a_token_is_renewed_before_it_expires(self):
        self.lifetime = 2
        self.reader.do("open", self.blob)
        time.sleep(1.1)
        self.token = "sig=SECRET2"
        self.assert_noise(self.reader.read())
        self.assertEqual(self.server.counts["requests"], 2)

    def test_signed_and_foreign_urls_are_left_alone(self):
        self.assert_noise(self.reader.read(f"{self.blob}?{self.token}"))
        self.assertEqual(self.signer.log, [])
        self.assert_noise(self.reader.read(self.server.url + "/account/public/a.tif"))
        self.assertEqual(self.signer.counts["requests"], 1)
        self.reader.fails("gave no token for it: not found", "open", self.server.url + "/account/private/a.tif")


main()
