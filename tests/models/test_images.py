"""Images, from a file to each wire, and to a model that can't see them."""

import base64
from collections.abc import Callable
from pathlib import Path

import pytest

from rx.app.inputs import read_inputs
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.host.images import MAX_IMAGE_BYTES, image_block
from rx.models.choice import ModelChoice
from tests.models.support import WIRES, Chat, chatting, choice_for
from tests.support import pictures
from tests.support.command import Rx
from tests.support.pictures import png
from tests.support.server import ScriptedServer, call, calls, done, http_error, reply

Start = Callable[..., ScriptedServer]
BLACK, WHITE = (image_block(png(grey), "image/png") for grey in (0, 255))
READ = call("read_file", path="a.png")


def attached(folder: Path, data: bytes) -> ev.MessageAdded:
    (folder / "notes.txt").write_bytes(data)
    return read_inputs(None, [str(folder / "notes.txt")])[1][0]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (png(), "png"),
        (pictures.JPEG, "jpeg"),
        (pictures.GIF, "gif"),
        (pictures.LOSSY_WEBP, "webp"),
        (pictures.LOSSLESS_WEBP, "webp"),
        (pictures.EXTENDED_WEBP, "webp"),
    ],
    ids=range(6),
)
def test_an_image_is_known_by_its_content(tmp_path: Path, data: bytes, kind: str) -> None:
    whole = {"type": "image", "media_type": f"image/{kind}", "width": 3, "height": 2}
    assert attached(tmp_path, data).blocks == [whole | {"data": base64.b64encode(data).decode()}]
    for end in range(len(data)):
        assert image_block(data[:end], f"image/{kind}").get("width") in (None, 3)


def test_what_is_no_image_or_too_large_is_not_attached_as_one(tmp_path: Path) -> None:
    assert attached(tmp_path, b"GIF89a is a format.").blocks == []
    with pytest.raises(UsageError, match="PNG, JPEG, GIF or WebP"):
        attached(tmp_path, b"BM" + bytes(range(32)))
    with pytest.raises(UsageError, match="10 MB at most"):
        attached(tmp_path, png().ljust(MAX_IMAGE_BYTES + 1))


def test_images_reach_the_model_and_stay_in_its_history(served: ScriptedServer, chat: Chat) -> None:
    served.script(calls(READ, READ), READ, reply("Black, then white."))
    chat.add(ev.MessageAdded("See this.", "attachment", [BLACK]))
    chat.replied(blocks=[WHITE, {"type": "image"}]), chat.replied(), chat.replied()
    counts = [[body.count(i["data"].encode()) for i in (BLACK, WHITE)] for body in served.bodies]
    assert counts == [[1, 0], [1, 2], [1, 2]]


@pytest.mark.parametrize("flavor", [*WIRES, "llamacpp"])
def test_a_model_with_no_vision_is_told_and_goes_on(start: Start, flavor: str) -> None:
    server = start(flavor, vision=False)
    server.script(reply("I can't see it."))
    with chatting(choice_for(server)) as chat:
        chat.add(ev.MessageAdded("See this.", "attachment", [BLACK]))
        if flavor not in ("ollama", "llamacpp"):  # those two say so beforehand
            assert chat.failed().kind == "image"
            chat.concede()
            assert not chat.state.ending
        chat.replied()
    assert b"The image is left out" in server.bodies[-1]


def test_a_damaged_image_costs_the_model_no_other(start: Start) -> None:
    server = start("anthropic")
    server.script(READ, http_error(400, "Could not process image"), reply("Only black."))
    with chatting(choice_for(server)) as chat:
        chat.add(ev.MessageAdded("See this.", "attachment", [BLACK]))
        chat.replied(blocks=[WHITE]), chat.failed(), chat.concede(), chat.replied()
    assert [i["data"].encode() in server.bodies[-1] for i in (BLACK, WHITE)] == [True, False]


def test_images_are_not_blamed_for_a_models_name_or_where_none_was_sent(start: Start) -> None:
    server = start()
    server.script(http_error(400, "Bad image size"), http_error(404, "No model llama-vision"))
    with chatting(ModelChoice("llama-vision", server.url)) as chat:
        assert chat.failed().kind == "bad_request"
        chat.add(ev.MessageAdded("See this.", "attachment", [BLACK]))
        assert chat.failed().kind == "not_found"


@pytest.mark.parametrize(
    ("name", "nested"), [("gemini-2.5-pro", False), ("gemini-3.8-flash", True)]
)
def test_gemini_gets_a_results_image_where_it_can_and_never_a_gif(
    start: Start, name: str, nested: bool
) -> None:
    server = start("gemini")
    server.script(READ, reply("Black."))
    with chatting(ModelChoice(f"gemini:{name}", server.url)) as chat:
        chat.replied(blocks=[BLACK, image_block(pictures.GIF, "image/gif")]), chat.replied()
    result, *beside = server.requests[1]["contents"][-1]["parts"]
    (sent,) = result["functionResponse"]["parts"] if nested else beside
    assert sent == {"inlineData": {"mimeType": "image/png", "data": BLACK["data"]}}
    assert "takes no image/gif" in result["functionResponse"]["response"]["output"]


def test_a_goal_takes_an_image_from_a_pipe_and_reads_another(
    rx: Rx, server: ScriptedServer
) -> None:
    (rx.workspace / "a.png").write_bytes(png(255))
    (rx.workspace / "huge.png").write_bytes(png().ljust(MAX_IMAGE_BYTES + 1))
    server.script(calls(READ, call("read_file", path="huge.png")), done())
    rx("Compare them.", "--attach", "-", input=png(), text=False, expect=0)
    assert rx.data("message.added")[0]["blocks"] == [BLACK]
    assert rx.data("tool.finished")[0]["blocks"] == [WHITE]
    small, huge, _ = rx.results()
    assert small[1:] == ("ok", f"a.png is a PNG image, 3x2 ({len(png(255))} bytes).")
    assert (huge[1], "smaller copy" in huge[2]) == ("error", True)
    url = server.requests[1]["messages"][-1]["content"][1]["image_url"]["url"]
    assert url == f"data:image/png;base64,{WHITE['data']}"


def test_the_user_learns_that_an_image_was_left_out(rx: Rx, server: ScriptedServer) -> None:
    (rx.workspace / "a.png").write_bytes(png())
    server.vision = False
    server.script(done())
    assert "An image is left out" in rx("Look at it.", "--attach", "a.png", expect=0).stderr
    rx("replay", expect=0)
