"""The tree of commands, and how errors and logs reach the terminal."""

import logging
import sys
from collections import Counter
from contextlib import suppress
from typing import Annotated

import typer

from panthoot.commands import agent, estimate, evaluate, export, hq, models, train
from panthoot.commands.common import group, say
from panthoot.commands.doctor import doctor
from panthoot.commands.identify import identify
from panthoot.commands.mine import mine
from panthoot.commands.process import process
from panthoot.commands.reclassify import reclassify
from panthoot.commands.up import up

EXTRAS = {
    "train": "lightly matplotlib onnx onnx2torch onnxscript open_clip safetensors tensorboard timm torch torchvision "
    "transformers yolox",
    "ray": "ray",
    "train,yolo": "ultralytics",
}

app = group("Tells which animal, and which chimpanzee, just walked past a camera trap.")
app.command()(up)
app.command()(process)
app.command()(identify)
app.command()(reclassify)
app.command()(mine)
app.command()(doctor)
app.add_typer(agent.app, name="agent")
app.add_typer(hq.app, name="hq")
app.add_typer(estimate.app, name="estimate")
app.add_typer(models.app, name="models")
app.add_typer(train.app, name="train")
app.add_typer(export.app, name="export")
app.add_typer(evaluate.app, name="evaluate")


def _print_version(wanted: bool) -> None:
    if wanted:
        from panthoot_core import __version__

        say(__version__)
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print it and exit.")] = False,
) -> None:
    pass


MOST_WARNINGS = 10
"""Of one kind in a minute, so that a lasting fault cannot fill a disk with its log."""


class _Terminal(logging.Handler):
    """Looks up standard error at each record, so that lines go above a progress bar that has taken it over."""

    def __init__(self) -> None:
        super().__init__()
        self._minute, self._counts = 0, Counter[tuple[str, int]]()

    def emit(self, record: logging.LogRecord) -> None:
        if self._minute != (minute := int(record.created // 60)):
            self._minute, self._counts = minute, Counter()
        self._counts[kind := (record.name, record.lineno)] += record.levelno >= logging.WARNING
        if self._counts[kind] <= MOST_WARNINGS:
            last = " (more like this are left out for a minute)" if self._counts[kind] == MOST_WARNINGS else ""
            with suppress(OSError):  # a log on a full disk must not stop the work
                print(self.format(record) + last, file=sys.stderr, flush=True)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", handlers=[_Terminal()])
    for part in ("agent", "cloud", "core", "export", "training"):
        logging.getLogger(f"panthoot_{part}").setLevel(logging.INFO)
    try:
        app()
    except Exception as error:
        if (explanation := _explain(error)) is None:
            raise
        sys.exit(f"panthoot: {explanation}")


def _explain(error: Exception) -> str | None:
    from panthoot_core.errors import PanthootError

    if isinstance(error, PanthootError):
        return str(error)
    for extra, libraries in EXTRAS.items():
        if isinstance(error, ModuleNotFoundError) and error.name in libraries.split():
            return f'This command needs {error.name}. In the clone, run `pip install ".[{extra}]"`.'
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return None
