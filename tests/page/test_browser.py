"""The page of `rx serve`, and the file of `rx show --html`, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.server import call, calls, done
from tests.support.serving import Served

pytestmark = pytest.mark.real

WAIT = "until [ -e go ]; do sleep 0.05; done"
HOSTILE = '</script><img src="//elsewhere.test/x" onerror="alert(1)"><b id="forged">x</b>'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("link", name=re.compile(f"^{name}")).click()


def test_a_goal_is_started_watched_steered_approved_and_forked(rx, server, workspace, page):
    server.script(
        call("write_file", path="a.txt", content="one\n"),
        call("exec", command=WAIT),
        call("exec", command="git push"),
        call("exec", command="npm publish"),
        done("All written."),
        done("The fork is done."),
    )
    with Served(rx, token=None) as served:
        page.goto(served.link)
        page.get_by_label("What should rx do?").fill("Write a.txt")
        page.get_by_label("Check").fill("test -f a.txt")
        press(page, "Start")
        expect(page.locator(".call", has_text=WAIT)).to_contain_text("running")
        assert served.token not in page.url

        page.get_by_label("Message to the goal").fill("Use tabs.")
        page.keyboard.press("Enter")
        expect(page.get_by_text("1 message will be read")).to_be_visible()
        (workspace / "go").touch()
        expect(page.locator(".approval")).to_contain_text("git push")
        expect(page).to_have_title(re.compile(r"^\(1\) "))
        press(page, "Approve")
        expect(page.locator(".approval")).to_contain_text("npm publish")
        page.get_by_label("If you deny it, say why").fill("Not today.")
        press(page, "Deny")
        expect(page.locator(".outcome")).to_contain_text("All written.")
        assert [status for _, status, _ in rx.results()][:4] == ["ok", "ok", "error", "denied"]
        assert all(words in str(server.requests[-1]) for words in ("Use tabs.", "Not today."))

        open_tab(page, "Changes")
        expect(page.get_by_role("region", name="Changes")).to_contain_text("one")
        open_tab(page, "Timeline")
        press(page, "Fork after step 1")
        page.get_by_label("What should it do differently?").fill("Stop there.")
        page.get_by_role("dialog").get_by_role("button", name="Fork").click()
        expect(page.locator(".outcome")).to_contain_text("The fork is done.")
        assert served.get(f"/v1/goals/{page.url.rpartition('/')[2]}")["forked"]["step"] == 1

        page.get_by_role("link", name="Statistics").click()
        expect(page.get_by_role("main")).to_contain_text("scripted")
        assert served.get("/v1/stats")["total"]["verified"] == 2


def test_the_page_outlasts_its_server_and_is_usable_by_keyboard(rx, server, workspace, page):
    server.script(call("exec", command=WAIT), done("The wait is over."))
    with Served(rx) as served:
        page.goto(served.url)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("did not accept")).to_be_visible()
        page.get_by_label("Token").fill(served.token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("No goals yet.")).to_be_visible()
        page.keyboard.press("n")
        expect(page.get_by_label("What should rx do?")).to_be_focused()
        page.keyboard.type("Wait for it")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".call")).to_contain_text("running")
    (workspace / "go").touch()
    rx("wait", expect=0)
    with Served(rx, port=served.port):
        expect(page.locator(".outcome")).to_contain_text("The wait is over.")
        expect(page.locator(".step")).to_have_count(2)


def test_a_goals_text_stays_text_on_a_phone_and_in_the_shared_file(rx, server, workspace, page):
    secret, long_word = "hunter2-very-secret-value", "w" * 300
    server.script(
        calls(call("write_file", path="<b>.txt", content=f"{HOSTILE}\n{secret}\n"), text=HOSTILE),
        call("exec", command=f"cat *.txt; echo {long_word}"),
        done(f"{HOSTILE} {secret} {long_word}"),
    )
    rx.env["DB_PASSWORD"] = secret
    rx(HOSTILE, "--id", "one", expect=0)
    rx("show", "one", "--html", "-o", "../one.html", expect=0)
    shared = workspace.parent / "one.html"
    assert secret not in shared.read_text()
    page.set_viewport_size({"width": 360, "height": 740})
    with Served(rx) as served:
        for address in (f"{served.url}/?token={served.token}#/goals/one", shared.as_uri()):
            page.goto(address)
            for tab in ("Timeline", "Changes", "Details"):
                open_tab(page, tab)
                shown = page.get_by_role("region", name=tab)
                expect(shown).to_contain_text("scripted" if tab == "Details" else HOSTILE)
                assert secret not in shown.inner_text()
                assert page.locator("#forged, img[src*=elsewhere]").count() == 0
                assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_flow_is_drawn_and_the_theme_follows_the_system(rx, server, page):
    server.script(call("submit", intent="analysis", confidence=0.9), done("It parses."))
    rx("What does it do?", "--flow", "ingest", "--id", "one", expect=0)
    with Served(rx) as served:
        page.goto(f"{served.url}/?token={served.token}#/goals/one/flow")
        graph = page.get_by_role("region", name="Flow").locator("svg").first
        for stage in ("classifier", "execution", "analysis", "ambiguous"):
            expect(graph).to_contain_text(stage)
        states = {n["name"]: n["state"] for n in served.get("/v1/goals/one/flow")["nodes"]}
        assert (states["analysis"], states["execution"]) == ("done", "not run")
        reds = []
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
            reds.append(int(re.search(r"\d+", colour)[0]))
        assert reds[0] > 200 > 60 > reds[1]


def test_a_long_goal_opens_at_its_end_and_any_step_can_be_reached(rx, server, page):
    server.script(*(call("write_file", path="n", content=str(n)) for n in range(170)), done())
    rx("Count up", "--id", "one", "--max-steps", 200, expect=0)
    with Served(rx) as served:
        page.goto(f"{served.url}/?token={served.token}#/goals/one")
        expect(page.locator(".outcome")).to_be_in_viewport()
        expect(page.locator(".step")).to_have_count(50)
        press(page, "Show 100 earlier steps")
        expect(page.locator(".step")).to_have_count(150)
        page.get_by_label("Go to step").fill("3")
        press(page, "Go")
        expect(page.locator('[data-step="3"]')).to_be_in_viewport()
