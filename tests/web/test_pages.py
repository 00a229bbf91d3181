"""From bytes to text."""

import codecs
import gzip
import math
import zlib

import pytest

from rx.host.charsets import decode_body
from rx.tools.result import ToolError
from rx.tools.web.bodies import read_body
from rx.tools.web.markdown import to_markdown
from rx.tools.web.paging import part_of


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<title>T</title><p>a<p>b &amp; c<br>d", "Title: T\n\na\n\nb & c\nd"),
        ("<title>T</title><h1>T</h1><div></div><div><p>a</div>", "# T\n\na"),
        ("<nav>n</nav><script>s</script><p hidden>h</p><p>a<footer>f</footer>", "a"),
        ("<nav>never closed <b>at all</b>", "never closed **at all**"),
        ("<p>ad</p><main><header>By me</header>The text</main>", "By me\n\nThe text"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<a href=../x>x</a> <a href=javascript:f()>y</a>", "[x](http://a.example/x) y"),
        ("<img alt=Cat src=c.png><img src=d.png>", "[image: Cat]"),
        ("<table><tr><td>a<td>b|c<tr><td>1<td>2", "| a | b\\|c |\n| --- | --- |\n| 1 | 2 |"),
        ("<table><tr><td><pre>a\n b</pre></table>", "```\na\n b\n```"),
        ("<pre><code class=language-py>a\n\n\n  ```</code></pre>", "````py\na\n\n\n  ```\n````"),
        ("a<![if x]>b<![&>c &#" + "9" * 5000 + ";", "abc \ufffd"),
        ("<div><b>" * 3000 + "deep", "*" * 64 + "deep" + "*" * 64),
        ("a" + "<a b " * 1_000_000, "a"),
    ],
    ids=lambda text: text[:20],
)
def test_html_becomes_its_content_in_markdown(html, markdown):
    assert to_markdown(html, "http://a.example/b/c") == markdown


def test_a_list_that_closes_no_item_is_not_nested():
    assert to_markdown("<ul>" + "<li>a" * 2000, "").splitlines() == ["- a"] * 2000


def test_a_page_that_would_take_too_long_says_where_it_stops():
    text = to_markdown("<p>start</p>" + "</x>" * 1_000_000 + "end", "")
    assert text == "start\n\n(The rest is left out: the page has too many elements.)"


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("“café”", "cp1252", "ISO-8859-1"),
        ("“café”", "utf-8", "iso-8859-1"),
        ("“café”", "cp1252", "utf-8"),
        ("“café”", "utf-8-sig", "koi8-r"),
        ("“café”", "utf-16", "utf-8"),
        ("①日本語", "cp932", '"Shift_JIS"'),
        ("ไทย", "cp874", "windows-874"),
        ("<meta charset=koi8-r>привет", "koi8-r", "iso-8859-1"),
        ("<meta charset=utf-16>é", "utf-8", "nonsense"),
        ("\\x41", "ascii", "unicode_escape"),
        ("abcd", "ascii", "hex"),
    ],
)
def test_a_wrong_or_odd_charset_is_still_read(text, encoding, label):
    body = codecs.encode(text, encoding)
    assert decode_body(body, f"text/html; charset={label}", is_markup=True) == text


@pytest.mark.parametrize(
    ("data", "encoding", "expected"),
    [
        (gzip.compress(b"a") + gzip.compress(b"b"), "gzip", (b"ab", "")),
        (zlib.compress(b"ab"), "deflate", (b"ab", "")),
        (zlib.compress(b"ab", wbits=-15), "Deflate", (b"ab", "")),
        (b"ab", "utf-8", (b"ab", "")),
        (gzip.compress(b"ab")[:-4], "gzip", (b"ab", "its compressed data ends early")),
        (b"\xff" * 9, "gzip", (b"", "its compression is damaged")),
    ],
    ids=range(6),
)
def test_compression_is_undone_a_byte_at_a_time(data, encoding, expected):
    assert read_body((bytes([byte]) for byte in data), encoding, math.inf) == expected


def test_an_unknown_compression_is_named():
    with pytest.raises(ToolError, match="with br"):
        read_body([b"a"], "br", math.inf)


@pytest.mark.parametrize("text", ["wörd " * 999, "x" * 5000, "line\n" * 999], ids=len)
def test_the_parts_of_a_page_fit_and_add_up_to_it(text):
    read, note = "", ""
    while "the end" not in note:
        part, note = part_of(text, len(read), 400)
        read += part
        assert len(part) + len(note) < 400
        assert f"to {len(read)}" in note
    assert read == text
