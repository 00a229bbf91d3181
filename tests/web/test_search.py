import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.server import call, calls, done
from tests.web.support import page


def found(*results, **more):
    return page(json.dumps({"results": results, **more}), "application/json")


@pytest.fixture
def searxng(site, configure):
    configure(f'[tools.web_search]\nsearxng = "{site.url}/"\n[tools.http]\nallow = "{site.host}"')


@pytest.mark.usefixtures("searxng")
def test_research_searches_and_then_reads(rx, server, site):
    hit = {"title": "Owls", "url": f"{site.url}/owls", "content": "They\n hunt."}
    site.pages = {"/search": found("junk", {"url": 1}, hit, hit), "/owls": page("<p>At night.")}
    search = call("web_search", query="owls & mice", limit=1)
    server.script(search, call("http", url=hit["url"]), done())
    rx("when do owls hunt?", "--profile", "research", expect=0)
    assert rx.results()[:2] == [
        ("web_search", "ok", f"1. Owls\n   {hit['url']}\n   They hunt."),
        ("http", "ok", f"{hit['url']}\n\nAt night."),
    ]
    query = parse_qs(urlsplit(site.visits[0].path).query)
    assert query == {"q": ["owls & mice"], "format": ["json"]}


@pytest.mark.usefixtures("searxng")
def test_each_fault_of_searxng_is_told_apart(use, site):
    cases = [
        (found(), "ok", "No results. Try other words."),
        (found(unresponsive_engines=[["brave", "CAPTCHA"]]), "error", "brave: CAPTCHA"),
        (page("", status=403), "error", "search.formats"),
        (page("", status=429, Retry_After=9), "error", "Try in 9 s"),
        (page("", status=502), "error", "HTTP 502"),
        (page("<h1>Welcome</h1>"), "error", "check the address in [tools.web_search] searxng"),
        (found(*[{"url": "u" * 9000, "content": "c" * 9000}] * 99), "ok", "more did not fit"),
    ]
    site.pages["/search"] = lambda visit: cases[len(site.visits) - 1][0](visit)
    results = use("web_search", [{"query": f"q{n}", "limit": 99} for n in range(len(cases))])
    for (status, output), (_, expected, words) in zip(results, cases, strict=True):
        assert (status, words in output, len(output) <= 24_000) == (expected, True, True), output


@pytest.mark.usefixtures("searxng")
def test_no_net_stops_both_tools(rx, server, site):
    server.script(calls(call("web_search", query="owls"), call("http", url=site.url)), done())
    rx("find out", "--profile", "research", "--no-net", expect=0)
    refusals = [(status, "--no-net" in output) for _, status, output in rx.results()[:2]]
    assert (refusals, site.visits) == ([("denied", True)] * 2, [])


def test_the_real_ddgs_goes_through_the_proxy_and_trusts_the_authority(use, site, authority):
    """The proxy passes nothing on. It plays DuckDuckGo, and the other engines fail."""
    hit = '<div class="body"><h2>Owls</h2><a href="https://owls.example/">They hunt.</a></div>'
    site.pages["/html/"] = lambda visit: page(hit if b"q=owls" in visit.body else "<p>")(visit)
    env = {"HTTPS_PROXY": site.url, "SSL_CERT_FILE": authority}
    owls, nothing = use("web_search", [{"query": "owls"}, {"query": "mice"}], env=env)
    assert owls == ("ok", "1. Owls\n   https://owls.example/\n   They hunt.")
    assert (nothing[0], "Try later" in nothing[1]) == ("error", True)


def test_without_ddgs_rx_says_what_is_needed(rx, configure, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['ddgs'] = None\n")
    rx.env["PYTHONPATH"] = str(tmp_path)
    assert "needs the extra `web`" in rx("tools", expect=0).stdout
    assert "[tools.web_search] searxng" in rx("find out", "--profile", "research", expect=2).stderr
    configure('[tools.web_search]\nsearxng = "http://localhost:8888"')
    assert [tool["needs"] for tool in rx.json("tools") if tool["name"] == "web_search"] == [[]]


@pytest.mark.parametrize(
    ("config", "hint"),
    [
        ('[tools.http]\nallow = ["http://localhost"]', "localhost:3000"),
        ('[tools.web_search]\nsearxng = "localhost:8888"', "http://localhost:8888"),
    ],
)
def test_a_wrong_setting_is_shown_its_right_form(rx, configure, config, hint):
    configure(config)
    assert hint in rx("tools", expect=2).stderr
