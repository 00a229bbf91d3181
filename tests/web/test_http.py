import gzip
import re
import signal
import socket
import time
from itertools import repeat

import pytest

from rx.tools.web import addresses
from rx.tools.web.fetching import Denied, fetch
from tests.support.command import until
from tests.support.server import call, done
from tests.web.support import Site, drip, page, redirect

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"


@pytest.fixture
def get(use, site, configure):
    configure(f'[tools.http]\nallow = ["{site.host}"]')

    def run(urls, *flags, env=None):
        whole = [site.url + url if url.startswith("/") else url for url in urls]
        return use("http", [{"url": url} for url in whole], *flags, env=env)

    return run


def test_pages_and_answers_arrive_as_text(get, site):
    site.pages = {
        "/old": redirect("/new", Set_Cookie="seen=1"),
        "/new": page("<nav>Menu</nav><h1>Hi</h1><a href=more>More</a>"),
        "/api": page('{"key": "s3cr3t-v4lue\x1b[31m"}', "application/json"),
        "/wide": page("<p>żółć".encode("utf-16")),
        "/app": page("<script>start()</script>"),
        "/busy": page("Slow down.", status=429, Retry_After=7),
    }
    paths = ["/old", "/api", "/wide", "/app", "/busy"]
    assert get(paths, env={"MY_TOKEN": "s3cr3t-v4lue"}) == [
        ("ok", f"{site.url}/new\n\n# Hi\n\n[More]({site.url}/more)"),
        ("ok", f'{site.url}/api\n\n{{"key": "[secret:MY_TOKEN]"}}'),
        ("ok", f"{site.url}/wide\n\nżółć"),
        ("ok", f"{site.url}/app\n\n(The page has no text. It may need JavaScript.)"),
        ("error", f"{site.url}/busy\n[HTTP 429 Too Many Requests. Retry-After: 7.]\n\nSlow down."),
    ]
    assert site.visits[1].headers["Cookie"] == "seen=1"


def test_a_long_page_is_read_in_parts_of_one_download(rx, server, get, site):
    site.pages["/"] = page(text := "".join(f"line {n}\n" for n in range(3000)), "text/plain")
    server.script(call("http", url=site.url), done())
    rx("read it", "--tool", "http", expect=0)
    first, offset = re.search(r"(?s)\n\n(.*)\n\[.*offset (\d+)", rx.results()[0][2]).groups()
    site.pages["/"] = page("changed")
    server.script(*(call("http", url=site.url, offset=n) for n in (int(offset), 10**6)), done())
    rx("resume", "--last", "go on", expect=0)
    rest, beyond = (output for name, _, output in rx.results()[1:] if name == "http")
    assert first + re.search(r"(?s)\n\n(.*)\n\[.*the end", rest)[1] == text
    assert f"the page has {len(text)} characters" in beyond


def test_what_is_huge_or_broken_gets_a_short_clear_result(get, site):
    bomb = gzip.compress(gzip.compress(b"a" * 10**6) * 1000)
    cases = {
        "/huge": (page(repeat(b"a" * 10**6, 100), "text/plain"), "ok", "longer than 5.0 MB"),
        "/bomb": (page(bomb, "text/plain", Content_Encoding="gzip, gzip"), "ok", "longer than 5"),
        "/pdf": (page(b"%PDF-1.7", "application/pdf"), "ok", "application/pdf of 8 bytes: binary"),
        "/lie": (page(bytes(range(256))), "ok", "binary, so not shown"),
        "/torn": (page(iter([b"half"]), Content_Length=99), "ok", "connection broke.]\n\nhalf"),
        "/loop": (redirect("/loop", Set_Cookie="a=é"), "error", "Gave up after 10 redirects"),
        "/file": (redirect("file:///a"), "error", "After a redirect: Only a URL that starts"),
        "/junk": (lambda visit: visit.wfile.write(b"hello\r\n\r\n"), "error", "No valid answer"),
    }
    site.pages = {path: case[0] for path, case in cases.items()}
    for (status, output), (_, expected, words) in zip(get(cases), cases.values(), strict=True):
        assert (status, words in output, len(output) <= 24_000) == (expected, True, True), output


def test_a_private_address_is_refused_after_a_redirect_too(get, site):
    with Site() as other:
        port = other.server_port
        site.pages = {"/out": redirect(other.url), "/in": redirect("/%61dmin")}
        urls = [other.url, f"http://localhost:{port}", f"http://2130706433:{port}", "/out", "/in"]
        results = get(urls, "--deny", "http:*/admin")
    assert [status for status, _ in results] == ["denied"] * 5
    assert f'[tools.http] allow = ["{other.host}"]' in results[3][1]
    assert "--deny 'http:*/admin'" in results[4][1]
    assert (other.visits, [visit.path for visit in site.visits]) == ([], ["/out", "/in"])


def test_a_workspace_cannot_allow_an_address(use, site, workspace):
    (workspace / "rx.toml").write_text(f'[tools.http]\nallow = ["{site.host}"]')
    ((status, _),) = use("http", [{"url": site.url}])
    assert (status, site.visits) == ("denied", [])


@pytest.fixture
def looked_up(monkeypatch):
    """The names that were looked up. Each is at 127.0.0.1."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, *args, **options):
        asked.append(host)
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


def test_a_name_cannot_change_its_address_between_check_and_connection(site, looked_up):
    site.pages["/"] = page("Hi.")
    name = f"docs.invalid:{site.server_port}"
    assert fetch(f"http://{name}", "*/*", [addresses.read_allowance(site.host)], 30).body == b"Hi."
    assert (looked_up, site.visits[0].headers["Host"]) == (["docs.invalid", "127.0.0.1"], name)


@pytest.mark.parametrize("is_proxied", [False, True])
def test_a_name_for_a_private_address_is_refused(site, looked_up, monkeypatch, is_proxied):
    monkeypatch.setenv("HTTP_PROXY", site.url * is_proxied)
    with pytest.raises(Denied, match=r"docs\.invalid is at 127\.0\.0\.1, which is not a public"):
        fetch(f"http://docs.invalid:{site.server_port}", "*/*", [], 30)
    assert site.visits == []


def test_a_login_does_not_follow_a_redirect_to_another_server(site):
    with Site() as other:
        site.pages["/"] = redirect(other.url)
        allowances = [addresses.read_allowance(each.host) for each in (site, other)]
        fetch(f"http://me:pw@{site.host}", "*/*", allowances, 30)
    logins = [each.visits[0].headers["Authorization"] for each in (site, other)]
    assert logins == ["Basic bWU6cHc=", None]


def test_a_proxy_and_a_companys_authority_are_honoured(use, site, configure, authority):
    configure(f'[tools.http]\nallow = ["docs.invalid", "{site.host}"]')
    site.pages["/"] = page("Hi.")
    near = f"https://localhost:{site.server_port}"
    urls = ["http://docs.invalid", "https://docs.invalid", near, f"https://{site.host}"]
    env = {"ALL_PROXY": site.url, "REQUESTS_CA_BUNDLE": authority}
    *good, (_, unnamed) = use("http", [{"url": url} for url in urls], env=env)
    assert good == [("ok", f"{url}/\n\nHi.") for url in urls[:3]]
    assert (site.visits[0].path, site.tunnels) == ("http://docs.invalid/", ["docs.invalid:443"])
    assert "is not trusted" in unnamed


def test_a_slow_drip_ends_at_the_time_out(use, site, configure):
    configure(f'[tools.http]\nallow = "{site.host}"\ntimeout = "2s"')
    site.pages["/"] = drip(HEAD + b"X: ", b"x")
    assert use("http", [{"url": site.url}]) == [
        ("timeout", "[Timed out after 2 s, and was stopped.]")
    ]


def test_a_slow_body_is_shown_as_far_as_it_came(site):
    site.pages["/"] = drip(HEAD + b"\r\nstart", b".")
    fetched = fetch(site.url, "*/*", [addresses.read_allowance(site.host)], 1.5)
    assert (fetched.body[:5], fetched.cut) == (b"start", "the server was too slow")


def test_ctrl_c_ends_a_download(rx, server, get, site):
    site.pages["/"] = drip(HEAD + b"\r\n", b".")
    server.script(call("http", url=site.url))
    running = rx.start("read it", "--tool", "http")
    until(lambda: site.visits)
    running.send_signal(signal.SIGINT)
    started = time.monotonic()
    assert rx.finish(running).returncode == 130
    assert site.abandoned.wait(10)
    assert time.monotonic() - started < 10
    assert rx.results()[0][1] == "cancelled"
