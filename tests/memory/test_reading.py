"""What is read of a file, and where its passages are said to stand."""

import codecs
import os
import random
import subprocess
import unicodedata

import pytest

from rx.host.masking import Masker
from rx.memory.passages import Section
from rx.memory.reading import html
from rx.memory.reading.cutting import cut
from rx.memory.reading.outline import sections_of
from rx.memory.reading.secrets import masked
from rx.memory.terms import query_terms, terms_of
from tests.memory.making import pdf, put

PIECES = ["word", "Zebra", " ", " ", "\n", "\n\n", ". ", "\t", "# ", "```", "---", "def f():", "猫"]
PIECES += [
    "。",
    "x" * 70,
    " " * 90,
    "é",
    "e\u0301",
    '"',
    "*",
    "AND",
    "C++",
    "ß",
    "한국",
    "ไทย",
    "_",
]


def soup(chance, most):
    return "".join(chance.choices(PIECES, k=chance.randrange(most)))


@pytest.mark.parametrize("seed", range(4))
def test_passages_fit_lose_nothing_and_know_their_lines(seed):
    chance = random.Random(seed)
    for _ in range(150):
        text, size = soup(chance, 300), chance.randint(100, 300)
        overlap = chance.choice([0, size // 10, size // 2])
        sections = list(sections_of(text, chance.choice(["md", "py", "rst", "log"])))
        passages = [passage for section in sections for passage in cut(section, size, overlap)]
        lines = text.split("\n")
        for passage in passages:
            assert 0 < len(passage.text.strip()) <= len(passage.text) <= size
            assert passage.text in "\n".join(lines[passage.line - 1 : passage.end_line])
            assert passage.text.count("\n") == passage.end_line - passage.line
        ink, kept = "".join(text.split()), "".join("".join(p.text for p in passages).split())
        rest = iter(kept)
        assert all(c in rest for c in ink) if overlap else kept == ink


def test_neighbours_overlap_by_whole_sentences():
    text = " ".join(f"This is sentence {number}." for number in range(30))
    first, second, *_ = (passage.text for passage in cut(Section(text, [1]), 200, 50))
    assert first.endswith("This is sentence 8. This is sentence 9.")
    assert second.startswith("This is sentence 8. This is sentence 9. This")


def test_any_query_is_plain_words_that_its_own_text_holds(memory, workspace):
    chance = random.Random(1)
    put(workspace, {"a.txt": "word"})
    (opened := memory()).index(workspace)
    for _ in range(300):
        query = soup(chance, 12) + "".join(chr(chance.randrange(0x3100)) for _ in range(3))
        terms = query_terms(query)
        assert set(terms) <= set(terms_of(query))
        assert terms == query_terms(unicodedata.normalize("NFD", query))
        assert all(term and not set(term) & set('" \0') for term in terms)
        assert len(opened.search(f"word {query}")) == 1


def test_text_in_any_encoding_and_script_is_found(find, workspace):
    nfd = unicodedata.normalize("NFD", "Une crème brûlée")
    cases = {
        "utf16.txt": ("intro\r\nA naïve giraffe".encode("utf-16"), "naive giraffes"),
        "bare16.txt": ("Sixteen without any mark".encode("utf-16-le"), "sixteen"),
        "latin.md": ("# Größe\nDer Müller".encode("latin-1"), "MÜLLER"),
        "bom.md": (codecs.BOM_UTF8 + b"Walrus first", "walrus"),
        "nfd.txt": (nfd, "crème"),
        "nfc.txt": ("El niño", unicodedata.normalize("NFD", "niño")),
        "zh.txt": ("我们明天在北京讨论数据库的备份策略。", "数据库备份"),
        "ja.txt": ("東京でラーメンを食べました。猫も来た。", "ﾗｰﾒﾝ"),
        "one.txt": ("那只狗很可爱", "狗"),
        "ko.txt": ("서울에서 만나요", "서울"),
        "hi.txt": ("यह किताब अच्छी है", "किताब"),
        "ru.txt": ("Привет, Москва", "москва"),
        "sjis.html": ('<meta charset="shift_jis"><p>富士山に登る'.encode("cp932"), "富士山"),
        "code.js": ("function parseHTTPHeader(raw_bytes) {}", "http header"),
        "build.log": ("\x1b[31mSegfault\x1b[0m", "segfault"),
        "cpp.txt": ("We write C++ here", "c++"),
        "c.txt": ("We write C here", "C"),
        "hamlet.txt": ("To be, or not to be", "to be or not to be"),
        "quarterly-budget.txt": ("Only its name tells", "budget"),
    }
    put(workspace, {name: content for name, (content, _) in cases.items()})
    for name, (_, query) in cases.items():
        assert find(query) == [f"{name}:1"], query


OUTLINES = {
    "md": (
        "---\ntitle: x\n---\n# Guide\n## Setup\nrun\n```sh\n# no heading\n```\n\nUse\n---\nit\n",
        [(1, ""), (4, "Guide > Setup"), (11, "Guide > Use")],
    ),
    "rst": ("====\nBook\n====\nintro\n\nPart\n~~~~\ntext\n", [(1, "Book"), (6, "Book > Part")]),
    "py": (
        "import os\n\n# why\n@cache\ndef load():\n    def inner():\n        pass\n\n"
        "class Shop:\n    'Sells.'\n    async def open(self):\n        pass\n",
        [(1, ""), (3, "load"), (9, "Shop"), (11, "Shop > open")],
    ),
    "go": (
        "// Run runs.\nfunc (s *Server) Run(a int) error {\n\treturn nil\n}\n"
        "type Job struct {\n\tID int\n}\n",
        [(1, "Run"), (5, "Job")],
    ),
    "c": (
        "static int add(int a)\n{\n  if (a) {\n    go();\n  }\n}\nchar *name(void) {\n  x;\n}\n",
        [(1, "add"), (7, "name")],
    ),
    "ts": (
        "export const load = async (a) => {\n  b\n}\nexport class Cart {\n  total(): number {\n"
        "    return 1\n  }\n}\n",
        [(1, "load"), (4, "Cart > total")],
    ),
    "rs": ("impl Pool {\n    pub fn get(&self) {\n        x\n    }\n}\n", [(1, "Pool > get")]),
}


@pytest.mark.parametrize("suffix", OUTLINES)
def test_a_file_is_cut_along_its_headings_and_definitions(suffix):
    text, expected = OUTLINES[suffix]
    passages = [p for section in sections_of(text, suffix) for p in cut(section, 1000, 0)]
    assert [(passage.line, passage.heading) for passage in passages] == expected


def test_html_keeps_its_text_and_its_lines(memory, workspace):
    page = """<html><head><title>Zoo</title><style>.walrus {}</style>
        <script>var walrus = "<h1>";</script></head>
        <body><p>Welcome</p>
        <h2>Big
        <em>cats</em></h2>
        <p>The <b>ti</b>ger &amp; the lion<table><tr><td>claws<td>teeth</table>"""
    put(workspace, {"zoo.html": page})
    (opened := memory()).index(workspace)
    (hit,) = opened.search("tiger")
    assert (hit.line, hit.end_line, hit.heading) == (4, 6, "Zoo > Big cats")
    assert hit.text == "Big cats\nThe tiger & the lion\nclaws | teeth"
    assert opened.search("walrus") == []


@pytest.mark.parametrize(
    "odd", ["<a " * 50_000, "<svg>" * 50_000 + "</p>" * 50_000], ids=["unended", "unclosed"]
)
def test_html_that_never_closes_is_read_to_there(odd):
    (section,) = html.sections_of(f"<svg><svg></svg><style></style>no</svg>walrus{odd}")
    assert section.text == "walrus"


def test_pdfs_keep_pages_and_bad_ones_are_named(rx, workspace):
    pages = ["Preface text"], None, ["end of it", "2 Pumps", "Prime the centrifugal pump"]
    files = {
        "manual.pdf": pdf(*pages, bookmarks=[("Preface", 0), ("Pumps", 2)]),
        "scan.pdf": pdf(None, None),
        "locked.pdf": pdf(["hidden"], is_locked=True),
        "torn.pdf": pdf(["torn"])[:60],
        "letter.docx": b"PK\3\4",
    }
    put(workspace, files)
    ran = rx("memory", "index", ".", expect=0)
    assert "1 added" in ran.stdout
    for said in (
        "scan.pdf is a PDF with no text",
        "locked.pdf is an encrypted PDF",
        "torn.pdf is a broken PDF",
        "manual.pdf has scanned or broken pages, which are left out: 2",
        "letter.docx is a .docx file",
    ):
        assert said in ran.stderr
    (hit,) = rx.json("memory", "search", "centrifugal")
    assert (hit["page"], hit["line"], hit["heading"]) == (3, 2, "Pumps")


def test_ignored_files_secrets_and_odd_files_stay_out(rx, memory, workspace, monkeypatch):
    token = "ghp_" + "a1B2" * 9
    secrets = ["hunter2-walrus", token, "tr0ub4dor-3x", "s3cr3t-pw"]
    monkeypatch.setenv("SHOP_PASSWORD", secrets[0])
    kept = f"walrus {secrets[0]}\n{token}\npassword: {secrets[2]}\npg://me:{secrets[3]}@db\n"
    kept += "token = read_token(2)\n"
    quiet = ["build/a.txt", "private/a.txt", "node_modules/a.js", ".git/config", "sub/a.log"]
    named = [".env", "prod.env", "id_rsa", "tls.pem", "secrets.yaml", ".aws/config", "uv.lock"]
    put(workspace, dict.fromkeys([*quiet, *named], "walrus") | {"kept.txt": kept})
    put(workspace, {".gitignore": "build/", ".rxignore": "private", "sub/.gitignore": "*.log"})
    put(workspace, {"photo.png": b"\x89PNG\0\0\0\1walrus\0"})
    (workspace / "loop").symlink_to(workspace)
    os.mkfifo(workspace / "pipe")
    indexed = memory().index(workspace.parent, workspace / ".env")
    skipped = {os.path.relpath(path, workspace).partition("/")[0] for path in indexed.skipped}
    assert skipped == {*(name.partition("/")[0] for name in named), "photo.png", "loop", "pipe"}
    (hit,) = memory().search("walrus", 50)
    assert hit.text.count("[secret:") == 4
    assert hit.text.endswith("token = read_token(2)")
    stored = b"".join(path.read_bytes() for path in (rx.home / "memory").glob("memory.db*"))
    assert not any(secret.encode() in stored for secret in secrets)


def test_what_rxignore_names_stays_out_wherever_git_stands(rx, memory, workspace):
    private = ["repo/pay.txt", "repo/tracked.txt", "plain/deep/pay.txt"]
    put(workspace, dict.fromkeys(private, "walrus") | {"repo/open.txt": "emu"})
    for command in ("init -q", "add ."):
        subprocess.run(["git", *command.split()], cwd=workspace / "repo", check=True)
    assert (opened := memory()).index(workspace).added == 4
    put(workspace, {".rxignore": "pay.txt", "repo/.rxignore": "tracked.txt"})
    assert opened.index(workspace).removed == 3
    assert not any(b"walru" in path.read_bytes() for path in rx.home.glob("memory/memory.db*"))
    assert opened.index(workspace / "plain/deep").added == 0


@pytest.mark.parametrize(
    "form",
    [
        *("**Password:** {}", "**API key**: `{}`", "db_pass = '{}.x'", "<password>{}</password>"),
        *('"Authorization": "Bearer {}"', "curl -H 'Authorization: Basic {}'", "MYSQL_PWD={}"),
    ],
)
def test_passwords_are_masked_as_people_write_them(form):
    masker = Masker({})
    assert masked(form.format("tr0ub4dor"), masker) == form.replace("{}.x", "{}").format(
        "[secret:password]"
    )
    for harmless in ("${PASSWORD_2}", "see-the-vault"):
        assert masked(form.format(harmless), masker) == form.format(harmless)
