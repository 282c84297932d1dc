"""Every text that HQ's catalogues must hold. `python tests/support/texts.py` brings their entries up to date."""

import ast
import re
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import get_args

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po
from jinja2 import nodes

import panthoot_cloud
from panthoot_cloud.accounts.users import ROLES
from panthoot_cloud.exports.options import Design, RecordsOf
from panthoot_cloud.languages import LANGUAGES, catalogue, catalogue_file
from panthoot_cloud.store.tables import AgeClass, Sex
from panthoot_cloud.visits.voting import MIXED
from panthoot_cloud.web.rendering import templates
from panthoot_cloud.web.views import LISTS
from panthoot_core.protocol.findings import Status
from panthoot_core.species import taxonomy
from panthoot_core.species.vocabulary import shipped_names, shipped_vocabulary

SOURCE = Path(panthoot_cloud.__file__).parent
SCRIPTS = sorted((SOURCE / "web/static").glob("*.js"))

SHOWN_ON_PAGES = [
    *(
        "accounts/*",
        "alerts/watches",
        "decisions/*",
        "exports/[a-z]*",
        "history/*",
        "names",
        "privacy/*",
        "sightings/*",
    ),
    *(
        "individuals/faces",
        "individuals/galleries",
        "individuals/portraits",
        "individuals/profiles",
        "individuals/rules",
    ),
    *("population/outline", "species/*", "stations/overview", "survey/**/*", "visits/*", "web/**/*"),
    *("population/buffer", "population/captures", "population/estimate"),
]
"""The modules whose messages a page can show."""

SAYS = re.compile(
    r"(?!Value)\w+Error|HTTPException|commit|doubt|log_access|log_viewing|log|Done|NewToken|Exported|require"
)
"""The calls that are given a message."""

SAY_ALL = {
    *("_add_user", "_change_user", "save_user", "account_of", "why_not_playable", "by_link", "by_password", "_explain"),
    *("_name_warning", "_disk_warning"),
}
"""The functions in which every phrase is a message."""

UNFILLED_HEADERS = re.compile(rb'(?m)^"(Project-Id|Report-Msgid|POT?-|Last-Translator|Language-Team|Generated-By).*\n')

PLURAL = "\0"

IN_PIECES = [
    *(f"{verb} {{count}} deployment{PLURAL}{{rest}}" for verb in ("saved", "would save")),
    *(f"{verb} {{count}} file{PLURAL}{{rest}}" for verb in ("corrected", "would correct")),
    *("{name}, line {line}", "{name}, sheet {sheet}, row {row}", "do this"),
]
"""Messages that several functions put together."""


def wanted():
    texts = Catalog()
    for context, text in (*of_templates(), *of_scripts(), *of_python(), *stored_words(), *labels()):
        texts.add(text, context=context).flags.clear()
    return texts


def parsed_templates():
    return {
        name: templates.parse(templates.loader.get_source(templates, name)[0]) for name in templates.list_templates()
    }


def of_templates():
    for tree in parsed_templates().values():
        for node in tree.find_all((nodes.Call, nodes.Filter)):
            texts = [each.value for each in node.args if isinstance(each, nodes.Const)]
            match node.name if isinstance(node, nodes.Filter) else getattr(node.node, "name", None), texts:
                case "_", [text]:
                    yield None, text
                case "pgettext", [context, text]:
                    yield context, text
                case "ngettext", [one, several]:
                    yield None, (one, several)
                case ("counted", [thing]) | ("plain_map", [thing]):
                    yield None, counted(thing)


def counted(thing):
    return f"{{count}} {thing}", f"{{count}} {thing}s"


def of_scripts():
    for path in SCRIPTS:
        for _, text, *_ in extract_from_file("javascript", path, options={"parse_template_string": True}):
            yield "script", text


def of_python():
    for path in (SOURCE / "languages/values.py", SOURCE / "web/rendering.py", SOURCE / "web/views.py"):
        for _, text, *_ in extract_from_file("python", path, {"gettext": None}):
            yield None, text
    yield from ((None, counted(unit)) for unit in ("minute", "hour", "day"))
    yield from ((None, table.title()) for table in LISTS)
    paths = sorted({path for pattern in SHOWN_ON_PAGES for path in SOURCE.glob(f"{pattern}.py")})
    for wording in (*IN_PIECES, *(each for path in paths for each in messages_in(ast.parse(path.read_bytes())))):
        one, several = wording.replace(PLURAL, ""), wording.replace(PLURAL, "s")
        yield "message", one if one == several else (one, several)


def messages_in(module):
    for function in (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
        calls = [
            node for node in ast.walk(function) if isinstance(node, ast.Call) and SAYS.fullmatch(last_name(node.func))
        ]
        said = [each for call in calls for each in (*call.args, *(keyword.value for keyword in call.keywords))]
        for node in [*said, *(phrases(function) if function.name in SAY_ALL else ())]:
            for parts in wordings(node, function, module):
                is_fragment = (wording := with_placeholders(parts)).startswith((",", " "))
                if not is_fragment and re.search(r"[a-z]{2} | [a-z]{2}", re.sub(r"\{\w+\}", "", wording)):
                    yield wording


def phrases(node):
    if isinstance(node, ast.JoinedStr | ast.Constant):
        yield node
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring
        for child in ast.iter_child_nodes(node):
            yield from phrases(child)


def wordings(node, function, module):
    """Each way in which an expression may read, as a list of texts and of the nodes whose values go between them."""

    def joined(*pieces):
        options = product(*(wordings(each, function, module) for each in pieces))
        return [[part for parts in option for part in parts] for option in options]

    match node:
        case ast.Constant(str(text)):
            return [[text]]
        case ast.JoinedStr(pieces):
            return joined(*pieces)
        case ast.BinOp(ast.JoinedStr() as left, ast.Add(), right):
            return joined(left, right)
        case ast.FormattedValue(value, -1, None):
            return joined(value)
        case ast.FormattedValue(value):
            return [[value]]
        case ast.IfExp(_, one, other):
            return joined(one) + joined(other)
        case ast.Call(called, [_, ast.Constant(str(thing))]) if last_name(called) == "counted":
            return [[ast.Name("count"), f" {thing}{PLURAL}"]]
        case ast.Call(ast.Name(name)):
            for each in module.body:
                match each:
                    case ast.FunctionDef(body=[ast.Return(ast.BinOp(ast.JoinedStr()) as value)]) if each.name == name:
                        return joined(value)
        case ast.Name(name):
            found = []
            for each in (*module.body, *ast.walk(function)):
                match each:
                    case ast.Assign([ast.Name(target)], ast.JoinedStr() | ast.IfExp() | ast.Constant(str())) if (
                        target == name
                    ):
                        found += joined(each.value)
                    case ast.AugAssign(ast.Name(target)) if target == name:
                        found += [before + after for before in found for after in joined(each.value)]
            return found or [[node]]
    return [[node]]


def with_placeholders(parts):
    names = {}
    for source, name in ((ast.unparse(each), last_name(each)) for each in parts if not isinstance(each, str)):
        free = (f"{name}{number}" for number in ("", 2, 3, 4) if f"{name}{number}" not in names.values())
        names.setdefault(source, next(free))
    return "".join(each if isinstance(each, str) else f"{{{names[ast.unparse(each)]}}}" for each in parts)


def last_name(node):
    """What an expression is about: `name` for `who.name`, and `missing` for `min(missing)`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name.strip("_")
    names = (last_name(each) for each in ast.iter_child_nodes(node) if each is not getattr(node, "func", None))
    return next((name for name in names if name != "value"), "value")


def stored_words():
    kinds = (Sex, AgeClass, Design, RecordsOf, Status)
    units = ("Byte", "Bytes", "kB", "MB", "GB", "TB")
    return [("word", each) for each in (*(word for kind in kinds for word in get_args(kind)), *ROLES, MIXED, *units)]


def labels():
    """Those that the shipped names lead to, and the groups above them."""
    taxa = [shipped_vocabulary().find(each.name) for each in shipped_names()]
    taxa += [each for each in vars(taxonomy).values() if isinstance(each, taxonomy.Taxon)]
    groups = {
        (taxon.lineage[depth], taxonomy.group(taxon.lineage[: depth + 1]).name)
        for taxon in taxa
        for depth in range(len(taxon.lineage[:4]))
    }
    everyday = [name for latin, name in groups if name.partition(" ")[0] != latin]
    others = [taxonomy.group(("{latin}",) * depth).name for depth in range(1, 5)]
    return [
        ("species", name) for name in sorted({*(taxon.name for taxon in taxa), *taxonomy.APE_TAXA, *everyday, *others})
    ]


def update(language):
    """A new text gets an empty translation, and one that is no longer used goes."""
    entries = catalogue(language)
    entries.update(wanted(), no_fuzzy_matching=True, update_creation_date=False)
    for each in entries:
        each.flags.clear()
    write_po(written := BytesIO(), entries, width=120, ignore_obsolete=True)
    catalogue_file(language).write_bytes(UNFILLED_HEADERS.sub(b"", written.getvalue()))


if __name__ == "__main__":
    for code in LANGUAGES.keys() - {"en"}:
        update(code)
