import re
from pathlib import Path

import pytest
from typer.main import get_command

from panthoot.main import app
from panthoot_core.settings import Settings

ROOT = Path(__file__).parents[1]
README, MANUAL = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))


def links(page):
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", [README, *MANUAL], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.is_file()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in MANUAL} <= {target for target, _ in links(README)}


def test_every_setting_is_described():
    described = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert set(described) == set(Settings.model_fields)


def test_every_command_and_option_in_the_manual_exists():
    text = "\n".join(page.read_text(encoding="utf-8") for page in (README, *MANUAL))
    lines = re.findall(r"`panthoot ([a-z][^`]*)`", text)
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        lines += re.findall(r"^panthoot ([^#\n]*)", block, re.MULTILINE)
    assert len(lines) > 50
    root = get_command(app)
    for line in lines:
        command, words = root, line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert set(re.findall(r"--[\w-]+", line)) <= {name for each in command.params for name in each.opts}, line
