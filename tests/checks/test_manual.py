"""The manual's links lead somewhere, and its index leads to every page."""

import re

import pytest

from support.harness import TESTS

ROOT = TESTS.parent
DOCS = ROOT / "docs"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of the headings."""
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    """Yields (file, anchor) for each link within the repository."""
    for target in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def broken(page):
    return [(file, anchor) for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))]


def test_every_link_leads_somewhere():
    pages = [ROOT / "README.md", *DOCS.rglob("*.md")]
    assert {page: found for page in pages if (found := broken(page))} == {}


@pytest.mark.parametrize("target, count", [
    ("a.md#the-hosts-policy", 0), ("#the-hosts-policy", 0), ("https://example.org/b.md", 0),
    ("b.md", 1), ("a.md#policy", 1), ("#a-comment", 1),
])
def test_the_check_finds_a_broken_link(tmp_path, target, count):
    page = tmp_path / "a.md"
    page.write_text(f"# The host's `policy`\n```sh\n# A comment\n```\n[`text`]({target})\n")
    assert len(broken(page)) == count


@pytest.mark.parametrize("folder, indexes", [
    (".", ["README.md"]), ("formats", ["importing.md", "exporting.md"]),
])
def test_every_page_is_listed(folder, indexes):
    listed = {file for index in indexes for file, _ in links(DOCS / index)}
    pages = set((DOCS / folder).glob("*.md")) - {DOCS / "README.md"}
    assert pages and pages - listed == set()
