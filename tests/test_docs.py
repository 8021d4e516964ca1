"""The manual's examples run, and its tables are those of results/."""

import re
import shlex
import shutil

import pytest

from tests.helpers import ROOT

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.mark.parametrize("page", ["answering.md", "api.md", "your-data.md"])
def test_examples_run(page, qa, word_pieces, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert blocks
    outputs = []
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            status, out, err = qa(*shlex.split(line)[1:])
            assert status == 0 and out, err
            outputs.append(out)
    if page == "your-data.md":
        before, after = (float(re.search(r'"f1": ([\d.]+)', out)[1]) for out in outputs[-2:])
        assert after > before + 2


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_rows_of_results_are_what_qa_table_prints(page, qa):
    printed = qa("table", *sorted(path.parent for path in ROOT.glob("results/*/scores.json")))[1]
    text = (ROOT / page).read_text(encoding="utf-8")
    rows = re.findall(r"^\| `\S+` \| (?:none|[\d.]+ / [\d.]+) \| [\d.]+ / .*", text, re.MULTILINE)
    assert rows and set(rows) <= set(printed.splitlines())
    assert page == "README.md" or len(rows) == len(printed.splitlines()) - 2


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http|\*)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]
