import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.docs.reading import PAGES, ROOT, anchors, inline

ZENSICAL = Path(sys.executable).with_name("zensical")


def build(folder):
    shutil.copy(ROOT / "zensical.toml", folder)
    result = subprocess.run([ZENSICAL, "build", "--strict"], cwd=folder, capture_output=True)
    return result.returncode, re.sub(r"\x1b\[[\d;]*m", "", (result.stdout + result.stderr).decode())


def test_the_site_builds_and_loads_nothing_from_elsewhere(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    code, output = build(tmp_path)
    assert code == 0, output
    page = BeautifulSoup((tmp_path / "site/index.html").read_text(), "html.parser")
    loaded = [tag.get("src") or tag["href"] for tag in page.select("[src], link[href]")]
    assert loaded
    assert [address for address in loaded if "//" in address] == []


@pytest.mark.parametrize(
    ("link", "fault"), [("gone.md", "page does not exist"), ("#gone", "anchor does not exist")]
)
def test_a_broken_link_fails_the_build(tmp_path, link, fault):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text(f"# Start\n\n[On]({link})\n")
    code, output = build(tmp_path)
    assert code != 0
    assert fault in output


def test_the_navigation_has_every_page_once():
    sections = tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"]
    listed = [page for section in sections for pages in section.values() for page in pages]
    pages = [str(page.relative_to(ROOT / "docs")) for page in ROOT.glob("docs/**/*.md")]
    assert sorted(listed) == sorted(pages)


def test_links_work_in_the_repository_too():
    broken = []
    for page in PAGES:
        for link in inline(page, "link_open", "image"):
            address = link.attrs.get("href") or link.attrs["src"]
            path, _, anchor = address.partition("#")
            target = (page.parent / path).resolve() if path else page
            if "://" not in path and not (target.exists() and anchor in {"", *_anchors(target)}):
                broken.append((page.name, address))
    assert broken == []


def _anchors(target):
    return anchors(target) if target.suffix == ".md" else ()
