"""Ranges and documents from a mock that misbehaves, read on several threads."""
import email.utils
import gzip
import os
import socket
import threading
import time

from net_harness import NOISE, NetTest, main


def send_range(call, headers=(), shift=0, most=len(NOISE), size=len(NOISE)):
    first, last = map(int, call.headers["Range"][6:].split("-"))
    first, last = first + shift, min(last, first + most - 1, len(NOISE) - 1)
    call.send(206, NOISE[first:last + 1], {"Content-Range": f"bytes {first}-{last}/{size}", **dict(headers)})


class Ranges(NetTest):
    def test_opening_takes_one_request_and_no_byte_comes_twice(self):
        client = self.client()
        self.assertIn(f"{self.url} {len(NOISE)} ", client.do("open", self.url + "?sig=SECRET#SECRET"))
        self.assertEqual(self.server.counts["requests"], 1)
        self.assert_noise(client.read(piece=10_000))
        self.assertEqual(client.counts(), {"requests": 101, "retries": 0, "received": len(NOISE), "sent": 0})
        self.assertEqual((self.server.counts["requests"], self.server.counts["bytes"]), (101, len(NOISE)))
        for seen in self.server.log[1:]:
            self.assertEqual((seen.query, seen.headers["Accept-Encoding"]), ("sig=SECRET", "identity"))
            self.assertIn("If-Match", seen.headers)

    def test_sizes_round_the_first_bytes_and_odd_names(self):
        client = self.client()
        for size in 0, 1, 16383, 16384, 16385:
            (self.files / "é +b.tif").write_bytes(NOISE[:size])
            self.assertEqual(client.read(f"/vsicurl/{self.server.url}/é +b.tif", piece=5000), NOISE[:size])

    def test_identity_tells_files_and_versions_apart(self):
        os.link(self.files / "a.tif", self.files / "b.tif")
        client = self.client()
        first, again, twin = (client.do("open", f"{self.server.url}/{name}.tif").split()[2] for name in "aab")
        os.utime(self.files / "a.tif", (1, 1))
        self.assertEqual(first, again)
        self.assertEqual(len({first, twin, client.do("open", self.url).split()[2]}), 3)

    def test_many_open_at_once(self):
        together = threading.Barrier(40, timeout=20)
        self.server.routes["/"] = lambda call: (together.wait(), call.send_file())
        self.assertEqual(self.client().do("open", *[self.url] * 40).count(self.url), 40)

    def test_faults_change_no_byte_and_cut_bodies_resume(self):
        for seed in range(3):
            server, client = self.mock(fail=0.2, seed=seed), self.client()
            self.assert_noise(client.read(server.url + "/a.tif", piece=30_011))
            self.assertGreater(server.counts["failures"], 0)
            self.assertEqual(client.counts()["retries"], server.counts["failures"])
            self.assertEqual(server.counts["bytes"], len(NOISE))

    def test_a_server_may_shorten_ranges(self):
        self.server.routes["/"] = lambda call: send_range(call, most=10_000)
        self.assert_noise(self.client().read(self.url))

    def test_a_read_that_is_awaited_goes_first_and_others_are_given_up(self):
        client = self.client(TILEALG_HTTP_CONNECTIONS="8")
        client.do("open", self.url)
        self.server.routes["/"] = lambda call: call.send_file() if "20049" in call.headers["Range"] else call.stall()
        client.do("hurry")
        self.assertLess(self.server.counts["requests"], 20)

    def test_a_child_process_reads_an_input_of_its_parent(self):
        client = self.client(TSAN_OPTIONS="halt_on_error=1:die_after_fork=0")
        client.do("open", self.url)
        client.do("fork", 0, client.output)
        self.assert_noise(client.output.read_bytes())
        self.assert_noise(client.read())


class Failures(NetTest):
    def test_retry_after_in_seconds_and_as_a_date(self):
        def busy_once(call):
            if [seen.query for seen in self.server.log].count(call.seen.query) > 1:
                return call.send_file()
            when = "1" if call.seen.query == "seconds" else email.utils.formatdate(time.time() + 2, usegmt=True)
            call.send(429, headers={"Retry-After": when})
        self.server.routes["/"] = busy_once
        self.client().do("open", self.url + "?seconds", self.url + "?date")
        for query in "seconds", "date":
            first, second = (seen.time for seen in self.server.log if seen.query == query)
            self.assertGreater(second - first, 0.9)

    def test_a_server_that_allows_few_connections(self):
        slots = threading.Semaphore(4)

        def limited(call):
            if not slots.acquire(blocking=False):
                return call.send(429)
            time.sleep(0.005)
            slots.release()
            call.send_file()
        self.server.routes["/"] = limited
        self.assert_noise(self.client().read(self.url, piece=5000))

    def test_refusals_name_the_url_and_the_code_alone(self):
        client = self.client(TILEALG_HTTP_RETRIES="2")
        for status, code, requests, words in ((403, "AccessDenied", 1, "access is denied (HTTP 403 AccessDenied)"),
                                              (404, "NoSuchKey", 1, "not found (HTTP 404 NoSuchKey)"),
                                              (404, "sig=SECRET", 1, "not found (HTTP 404)"),
                                              (400, "RequestTimeout", 3, "after 3 attempts"),
                                              (500, "InternalError", 3, "the server failed")):
            self.server.reset()
            body = f"<Error><Code>{code}</Code><Message>{'SECRET' * 20000}</Message></Error>".encode()
            self.server.routes["/"] = lambda call: call.send(status, body)
            url = self.url.replace("//", "//me:SECRET@") + "?sig=SECRET"
            self.assertTrue(client.fails(words, "open", url).startswith(self.url + ": "))
            self.assertEqual(self.server.counts["requests"], requests)

    def test_a_port_that_refuses_fails_soon(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            self.client().fails("refused, after 3 attempts", "open", f"http://127.0.0.1:{closed.getsockname()[1]}/a")

    def test_malformed_urls_and_settings(self):
        client = self.client()
        for url, words in (("http://", "malformed"), ("http://a:port/", "malformed"), ("s3://b", "a bucket"),
                           ("s3://k:SECRET@b/k", "environment"), ("s3://b:1/k", "not a bucket's name"),
                           ("/vsicurl?url=SECRET", "must start with"), (self.url + "?" + "a" * 17000, "16384")):
            client.fails(words, "open", url)
        self.client(TILEALG_HTTP_TIMEOUT="soon").fails("TILEALG_HTTP_TIMEOUT is 'soon'", "open", self.url)
        self.assertEqual(self.server.counts["requests"], 0)

    def test_stalls_time_out_and_resume(self):
        def stall_once(call):
            del self.server.routes["/"]
            call.send_head(206, {"Content-Range": f"bytes 0-16383/{len(NOISE)}"}, 16384)
            call.wfile.write(NOISE[:5000])
            call.stall()
        self.server.routes["/"] = stall_once
        client = self.client(TILEALG_HTTP_TIMEOUT="0.3")
        self.assert_noise(client.read(self.url))
        self.assertEqual(self.server.log[1].headers["Range"], "bytes=5000-16383")
        self.server.routes["/"] = lambda call: call.stall()
        client.read_fails("stalled for 0.3 s, after 3 attempts")

    def test_cancelling_ends_stalls_and_back_offs(self):
        client = self.client()
        for answer in lambda call: call.stall(), lambda call: call.send(503, headers={"Retry-After": "50"}):
            self.server.routes["/"] = answer
            began = time.monotonic()
            client.do("cancel", 0.1)
            client.fails("cancelled", "open", *[self.url] * 100)
            self.assertLess(time.monotonic() - began, 5)

    def test_an_object_that_changes(self):
        client = self.client()
        client.do("open", self.url)
        (self.files / "a.tif").write_bytes(NOISE[::-1])
        os.utime(self.files / "a.tif", (1, 1))
        client.read_fails("the object changed")
        for before, after in (({"headers": {"ETag": 'W/"1"'}}, {"headers": {"ETag": 'W/"2"'}}),
                              ({"headers": {"Last-Modified": "1"}}, {"headers": {"Last-Modified": "2"}}),
                              ({}, {"size": len(NOISE) + 1})):
            self.server.routes["/"] = lambda call: send_range(call, **before)
            self.assert_noise(client.read(self.url))
            self.assertNotIn("If-Match", self.server.log[-1].headers)
            self.server.routes["/"] = lambda call: send_range(call, **after)
            client.read_fails("the object changed")

    def test_replies_that_are_not_the_range(self):
        page = b"\n<!DOCTYPE html><html>" + b"Log in" * 9000
        client = self.client()
        for answer, words in (
                (lambda call: call.send(200, NOISE), "ignores requests for a range"),
                (lambda call: call.send(200, page, {"Content-Type": "text/html; charset=utf-8"}), "login page"),
                (lambda call: send_range(call, shift=1), "not asked for"),
                (lambda call: send_range(call, size="*"), "Content-Range"),
                (lambda call: send_range(call, {"Content-Encoding": "gzip"}), "Content-Encoding"),
                (lambda call: call.send(206, NOISE, {"Content-Range": call.headers["Range"].replace("=", " ")
                                                     + f"/{len(NOISE)}"}), "more bytes")):
            self.server.routes["/"] = send_range
            client.do("open", self.url)
            self.server.routes["/"] = answer
            client.read_fails(words)
            client.fails(words, "open", self.url)
        self.server.routes["/"] = lambda call: call.send(200, page[:100])
        client.fails("login page", "open", self.url)
        self.server.routes["/"] = lambda call: call.send(200, NOISE[:9000])
        self.assertEqual(client.read(self.url), NOISE[:9000])

    def test_redirects_are_limited(self):
        client = self.client()
        for location, words in (("a.tif?SECRET", "more than 10 redirects"), ("file:///a.tif", "remote document"),
                                ("s3://bucket/a.tif", "refused a redirect")):
            self.server.routes["/"] = lambda call: call.redirect(location)
            client.fails(words, "open", self.url)


class Documents(NetTest):
    def test_a_post_keeps_its_body_and_headers_and_tells_where_it_ended(self):
        self.server.routes["/old"] = lambda call: call.redirect("new/search?page=2", 308)
        self.server.routes["/new"] = lambda call: call.send(200, gzip.compress(call.seen.body),
                                                            {"Content-Encoding": "gzip"})
        got = self.client().fetch(self.server.url + "/old", '{"a": 1}', "X-Cursor: 7", "Host: other")
        self.assertEqual(got, (b'{"a": 1}', self.server.url + "/new/search?page=2"))
        headers = self.server.log[1].headers
        self.assertEqual((headers["X-Cursor"], headers["Content-Type"]), ("7", "application/json"))
        self.assertIn(headers["Host"], self.server.url)

    def test_see_other_is_fetched_with_get(self):
        self.server.routes["/old"] = lambda call: call.redirect("/new", 303)
        self.server.routes["/new"] = lambda call: call.send_json(call.seen.method)
        self.assertEqual(self.client().fetch(self.server.url + "/old", "{}")[0], b'"GET"')

    def test_faults_start_it_again(self):
        server, client = self.mock(fail=0.3), self.client()
        server.routes["/"] = lambda call: call.send_json([call.seen.query] * 9)
        for page in range(10):
            self.assertEqual(client.fetch(f"{server.url}/?{page}")[0], str([str(page)] * 9).replace("'", '"').encode())
        self.assertGreater(server.counts["failures"], 0)

    def test_what_is_refused(self):
        client = self.client()
        self.server.routes["/"] = lambda call: call.send(200, gzip.compress(b" " * 2049), {"Content-Encoding": "gzip"})
        client.fails("larger than the limit of 2", "fetch", self.url, client.output, 2048, "")
        client.fails("line break", "fetch", self.url, client.output, 0, "", "A: SECRET\rB: c")
        self.server.routes["/"] = lambda call: call.send(200, b"<html>")
        client.fails("login page", "fetch", self.url, client.output, 0, "")

    def test_an_upload_is_repeated_whole_and_never_becomes_a_get(self):
        answers = [200, 503]
        self.server.routes["/"] = lambda call: call.send(answers.pop())
        client = self.client()
        client.do("put", self.url, self.files / "a.tif")
        self.assert_noise(b"".join(seen.body for seen in self.server.log), 2)
        self.server.routes["/"] = lambda call: call.redirect("/login")
        client.fails("HTTP 302", "put", self.url, self.files / "a.tif")


main()
