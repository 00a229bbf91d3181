"""Pure functions: none of these addresses is ever sent anything."""

import pytest

from rx.tools.result import ToolError
from rx.tools.web.addresses import as_ip, is_allowed, is_public, read_allowance
from rx.tools.web.denial import denying
from rx.tools.web.fetching import parse_url, shown

NOT_PUBLIC = """
    127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1
    169.254.169.254 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1
    fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1
"""
PUBLIC = "1.1.1.1 172.32.0.1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101"


def test_only_addresses_of_the_open_internet_are_public_however_they_are_spelled():
    assert [host for host in NOT_PUBLIC.split() if is_public(as_ip(host))] == []
    assert [host for host in PUBLIC.split() if not is_public(as_ip(host))] == []


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("LocalHost:3000", ("localhost", 3000), ("localhost", 3001)),
        ("wiki.corp", ("wiki.corp", 1), ("a.wiki.corp", 1)),
        ("*.corp.example", ("a.b.corp.example", 80), ("evilcorp.example", 80)),
        ("10.0.0.0/8", ("::ffff:10.9.9.9", 80), ("10.example", 80)),
        ("[::1]:80", ("::1", 80), ("127.0.0.1", 80)),
        ("bücher.example", ("xn--bcher-kva.example", 80), ("bucher.example", 80)),
    ],
)
def test_an_allowance_covers_no_more_than_it_says(entry, covered, not_covered):
    allowances = [read_allowance(entry)]
    verdicts = [is_allowed(allowances, as_ip(h) or h, port) for h, port in (covered, not_covered)]
    assert verdicts == [True, False]


@pytest.mark.parametrize("entry", ["", "*", "8080", "10.1", "a:0", "http://a", "*.10.0.0.1"])
def test_a_slip_is_no_allowance(entry):
    with pytest.raises(ValueError, match=r"."):
        read_allowance(entry)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (" HTTP://Docs.Example.:80/a/../b?q=é#top", "http://docs.example/b?q=%C3%A9"),
        ("https://docs.example@0x7f.1:8443", "https://127.0.0.1:8443/"),
        ("http://[::ffff:7f00:1]/", "http://127.0.0.1/"),
        ("http://[0::1]:81/", "http://[::1]:81/"),
        ("http://bücher.example", "http://xn--bcher-kva.example/"),
    ],
)
def test_a_url_has_one_spelling(given, meant):
    assert shown(parse_url(given)) == meant


@pytest.mark.parametrize(
    "url",
    [
        *("file:///a", "docs.example", "http://", "http://a:99999", "http://a b/", "http://[::1"),
        *("http://1.2.3.4.5", "http://%31.example", "http://xn--/", "http://a/\ud800"),
    ],
    ids=ascii,
)
def test_a_doubtful_url_is_refused(url):
    with pytest.raises(ToolError, match="URL"):
        parse_url(url)


@pytest.mark.parametrize("pattern", ["http:*/admin*", "http://a.example/*", "*:a.example/admin"])
def test_a_deny_pattern_sees_through_quoting(pattern):
    assert denying([pattern], "https://a.example/%61dmin/") == pattern
    assert denying([pattern], "https://b.example/") is None
