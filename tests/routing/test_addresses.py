"""Which address gets which key, at the start and on a resume."""

import pytest

from rx.models.addresses import parse_address
from rx.models.failures import Failure
from rx.models.inventory.listing import Source, connect_to, trouble_of
from rx.models.providers import PROVIDERS
from tests.routing.support import keys_seen
from tests.support.server import done, http_error

KEYS = {"ANTHROPIC_API_KEY": "key-of-the-cloud", "CORP_KEY": "key-of-the-corp"}
UNSET = {"RX_MODEL": "", "RX_BASE_URL": ""}
CHAINS = pytest.mark.parametrize("chain", [(), ("--fallback", "none")], ids=["alone", "chain"])


def corp(server, key='key_env = "CORP_KEY"'):
    return f'[providers.corp]\nbase_url = "{server.url}"\nmodel = "scripted"\n{key}\n'


@pytest.mark.parametrize("model", ["anthropic", "corp"])
def test_an_address_from_elsewhere_never_gets_the_configs_key(
    rx, server, another, configure, model
):
    configure(f'model = "{model}"\n{corp(another())}')
    server.respond = lambda request: done()
    rx("a goal", "--base-url", server.url, env=KEYS | UNSET, expect=0)
    rx("a goal", "-m", "auto", env=KEYS | UNSET | {"RX_BASE_URL": server.url}, expect=0)
    rx("doctor", "--base-url", server.url, env=KEYS | UNSET)
    assert keys_seen(server) == {None}


@CHAINS
def test_a_resume_follows_a_corrected_table(rx, server, another, configure, chain):
    configure(corp(server, key=""))
    server.script(http_error(401))
    rx("a goal", "-m", "corp", *chain, env=KEYS | UNSET, expect=4)
    configure(corp(new := another()))
    new.script(done())
    rx("resume", env=KEYS | UNSET, expect=0)
    assert (keys_seen(server), keys_seen(new)) == ({None}, {"Bearer key-of-the-corp"})


@CHAINS
def test_an_address_that_was_given_stays_and_gets_the_key_only_as_advised(
    rx, server, another, configure, chain
):
    configure(corp(first := another()))
    first.script(http_error(401))
    server.script(http_error(401), http_error(401), done())
    rx("a goal", "-m", "corp", *chain, env=KEYS | UNSET, expect=4)
    rx("resume", "--base-url", server.url, env=KEYS | UNSET, expect=4)
    flags = f"-m corp:scripted --base-url {server.url}"
    assert flags in rx("resume", env=KEYS | UNSET, expect=4).stderr
    assert keys_seen(server) == {None}
    rx("resume", *flags.split(), env=KEYS | UNSET, expect=0)
    assert "Bearer key-of-the-corp" in keys_seen(server)


def test_the_doctor_checks_what_auto_would_take(rx, server, configure):
    configure('model = "auto"')
    findings = rx("doctor", "--json", env=UNSET | {"RX_DISCOVER": server.url}).stdout
    assert "scripted is ready" in findings


def test_a_server_without_a_listing_is_not_told_to_end_in_v1(server):
    source = Source(PROVIDERS.get("compatible"), parse_address(f"{server.root}/other/v1"))
    with connect_to(source) as endpoint:
        trouble = trouble_of(Failure("not_found", "Not found.", 404), source, endpoint)
    assert "/v1" not in trouble.step


def test_init_saves_no_misspelt_provider(rx):
    assert "Did you mean anthropic?" in rx("init", "-m", "antropic:x", expect=2).stderr
    assert not (rx.home / "config.toml").exists()


def test_no_dead_end_is_announced_where_a_fallback_takes_over(rx, server, spare):
    server.script(http_error(400, "Your input exceeds the context window of this model."))
    spare.script(done())
    result = rx("a goal", "--fallback", "spare", expect=0)
    assert "left to drop" not in result.stdout + result.stderr
    rx("replay", expect=0)
