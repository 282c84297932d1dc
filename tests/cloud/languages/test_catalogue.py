"""Nothing that a page shows is left out of a translation. `python tests/support/texts.py` adds what is missing."""

import re
from collections import Counter
from html.parser import HTMLParser
from string import Formatter

import pytest
from jinja2 import nodes
from support.texts import SCRIPTS, parsed_templates, wanted

from panthoot_cloud.languages import LANGUAGES, catalogue, speaking, texts_of
from panthoot_cloud.languages.messages import KINDS, told
from panthoot_cloud.languages.values import label_of, species
from panthoot_cloud.species.naming import find
from panthoot_cloud.web.rendering import templates
from panthoot_core.species.vocabulary import shipped_vocabulary

IN_EVERY_LANGUAGE = {"panthoot", "Camtrap DP", "GeoJSON", "Timelapse", "narrow", "s arrowright", "no ape"}
"""Names, and then a class, keys and a stored value, which only look like text."""
READ_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label", "data-confirm")
MARKERS = ("_", "ngettext", "pgettext")

translations = pytest.mark.parametrize("language", sorted(LANGUAGES.keys() - {"en"}))


class ReadTexts(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.texts += [value for name, value in attributes if name in READ_ATTRIBUTES and value]

    def handle_data(self, data):
        if not self.cdata_elem:
            self.texts.append(data)


def printed(node):
    """The fixed texts that an expression may put on the page."""
    match node:
        case nodes.TemplateData():
            return node.data
        case nodes.Const(value=str(text)):
            return text
        case nodes.CondExpr():
            return f"{printed(node.expr1)} {printed(node.expr2)}"
        case nodes.Or() | nodes.Mod() | nodes.Concat():
            return " ".join(map(printed, node.iter_child_nodes()))
    return ""


def unmarked(tree):
    """Words between tags or in an attribute that is read, and phrases that are given to a macro or kept in a list."""
    html = "".join(printed(each) for output in tree.find_all(nodes.Output) for each in output.nodes)
    shown = [text.strip(" \n·") for text in ReadTexts(html).texts if re.search("[A-Za-z]{3}", text)]
    calls = [call for call in tree.find_all(nodes.Call) if getattr(call.node, "name", None) in MARKERS]
    marked = {id(each) for call in calls for each in call.args}
    given = [
        each.value for each in tree.find_all(nodes.Const) if id(each) not in marked and isinstance(each.value, str)
    ]
    return {*shown, *(text for text in given if re.match(r" ?[A-Z][a-z]|.*[a-z] [a-z]", text))} - IN_EVERY_LANGUAGE


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def skeleton(text):
    """What a translation must keep: placeholders, tags, and the quotes and signs that would break them."""
    return Counter(re.findall(r'%\(\w+\)s|%%?|<[^>]*>|["<>&]', text)), {
        name for _, name, _, _ in Formatter().parse(text) if name
    }


def test_no_text_of_a_template_is_unmarked():
    found = {name: texts for name, tree in parsed_templates().items() if (texts := unmarked(tree))}
    assert found == {}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("<p>{{ _('Seen') }} twice</p>", "twice"),
        ("<img alt='a face'>", "a face"),
        ("<td>{{ name or 'nobody' }}</td>", "nobody"),
        ("{{ parts.field('Weight', 'weight') }}", "Weight"),
    ],
)
def test_an_unmarked_text_is_found(template, text):
    assert unmarked(templates.parse(template)) == {text}


def test_no_text_of_a_script_is_unmarked():
    code = re.sub(r"(?m)(^|\s)//.*|_\(\s*\"[^\"]*\"", "", "".join(path.read_text(encoding="utf-8") for path in SCRIPTS))
    assert re.findall(r"(?:textContent|ariaLabel|say\()[:= ]*[\"`][A-Za-z].*|[\"`] ?[A-Z]\w* \w.*", code) == []


@translations
def test_every_text_is_translated_and_no_other(language):
    def keys(entries):
        return {(each.context or "", forms(each.id)) for each in entries if each.id}

    translated = [each for each in catalogue(language) if all(forms(each.string)) and not each.fuzzy]
    assert keys(translated) == keys(wanted())


@translations
def test_a_translation_keeps_placeholders_and_markup(language):
    for entry in (each for each in catalogue(language) if each.id):
        for english, translation in zip(forms(entry.id), forms(entry.string), strict=True):
            assert skeleton(translation) == skeleton(english), translation
            kinds = {kind or "" for _, _, kind, _ in Formatter().parse(translation)}
            assert kinds <= (KINDS.keys() if entry.context == "message" else {""}), translation


@translations
def test_every_message_is_recognised_with_all_its_parts(language):
    for entry in (each for each in catalogue(language) if each.context == "message"):
        names = {name for _, name, _, _ in Formatter().parse(forms(entry.id)[-1]) if name}
        parts = {name: f"<{name}>" for name in names} | {"count": "7", "contents": "2 elk"}
        with speaking(language):
            translated = told(forms(entry.id)[-1].format_map(parts))
        fixed = [text for text, *_ in Formatter().parse(forms(entry.string)[-1])]
        assert all(text in translated for text in fixed), entry.id
        assert all(f"<{name}>" in translated for name in names - {"count", "contents"}), entry.id


@translations
def test_a_species_name_leads_back_to_its_label(language):
    vocabulary = shipped_vocabulary()
    labels = [label.format(latin="bovidae") for label in texts_of("species", language)]
    with speaking(language):
        assert [label_of(species(label).upper()) for label in labels] == labels
        assert [find(vocabulary, species(label)) for label in labels] == [vocabulary.find(label) for label in labels]
