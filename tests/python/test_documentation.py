"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from doc_examples import PAGES, ROOT, blocks, examples, prepare, put_on_path, run_page, run_program

TUTORIAL = "getting-started.md"
LOCAL_PAGES = [page for page in PAGES if examples(page) and page not in (TUTORIAL, "README.md")]

C_PROGRAM = """
#include <pail.h>
#include <stdio.h>
int main(void)
{
    PailSession *session;
    PailResult *result = NULL;
    PailError error = {0};
    const char *typed_by_the_user = "O'Hare";
    if (pail_open(NULL, &session, &error) == PAIL_OK) {
        %s
    }
    fputs(error.message, stderr);
    return !result;
}
"""


@pytest.mark.parametrize("page", LOCAL_PAGES)
def test_a_pages_examples_run(pail, page):
    prepare(pail, page)
    run_page(pail, page)


def test_getting_started_needs_no_data_and_shows_what_it_says(pail):
    put_on_path(pail, "pail-warehouse")
    printed = run_page(pail, TUTORIAL)
    for words in "SortMergeJoin", "files read: 1 of 16", "OPTIMIZE bank.txns;", "|Mumbai|":
        assert words in printed
    assert "Exchange" not in printed


def test_the_readme_runs_on_the_data_of_getting_started(pail):
    put_on_path(pail, "pail-warehouse")
    run_page(pail, TUTORIAL, "Make some data")
    assert "retail" in run_page(pail, "README.md")


def test_every_setting_is_listed(pail):
    manual = PAGES["sql.md"].read_text()
    keys = [line.partition(",")[0] for line in pail.sql("SET", "--format", "csv").splitlines()[1:]]
    assert keys and [key for key in keys if f"| `{key}` |" not in manual] == []


def test_the_c_example_runs(pail):
    prepare(pail, "c.md")
    [(_, text)] = blocks("c.md", "c")
    (pail.directory / "example.c").write_text(C_PROGRAM % text)
    library = pail.binary.parent
    flags = f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lpail"
    run_program(pail, "cc", "example.c", "-o", "example", *flags)
    run_program(pail, "./example")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES.values():
        prose = re.sub(r"```.*?```|``.*?``|`.*?`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text()
    assert [page for page in PAGES if f"(docs/{page})" not in readme] == ["README.md"]
