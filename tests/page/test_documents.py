"""What can be known of the pages without a browser."""

from tests.support.server import call, done
from tests.support.serving import Served


def test_the_shared_file_holds_the_steps_and_no_settings(rx, server, workspace):
    server.script(call("write_file", path="a.txt", content="</script>\n"), done("Written."))
    rx("Write a.txt", "--id", "one", expect=0)
    page = rx("show", "one", "--html", expect=0).stdout
    assert all(words in page for words in ("Write a.txt", "Written.", "default-src 'none'"))
    assert page.count("</script>") == 2
    for private in (server.url, str(workspace), rx.data("run.configured")[0]["system"][:40]):
        assert private not in page
    assert "Name a file" in rx("show", "one", "--html", "-o", "no/such", expect=2).stderr

    with Served(rx) as served:
        assert "Written." in served.http.get("/v1/goals/one/html").text
        served.get("/v1/goals/one/flow", 409)
        assert served.get("/v1/stats", days=2)["days"][-1]["outcomes"]["unverified"] == 1
        open_page = served.http.get("/", headers={"Authorization": ""})
    assert (open_page.status_code, "Written." in open_page.text) == (401, False)
    assert "unsafe" not in open_page.headers["content-security-policy"]
