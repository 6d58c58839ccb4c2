"""`thermal-ablation COMMAND`.

Each command is a module of this package, named after it, that is imported only when it runs. It has
`add_arguments(parser)` and `run(arguments, folder, progress) -> Report`. Files that it writes into `folder`
reach `--out` only if it succeeds.
"""

import argparse
import functools
import importlib
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from thermal_ablation import __version__
from thermal_ablation.errors import InputError
from thermal_ablation.progress import Progress

COMMANDS = {
    "demo dose": "simulate a laser ablation, and assess it",
    "demo iceball": "simulate a cryoablation, and assess it",
    "demo npv": "train and apply a network on a simulated cohort",
    "demo mwi": "simulate microwave monitoring of hyperthermia",
    "compare": "overlap and surface distances of two masks",
    "margin": "margin of a treated zone around a tumour",
    "thermometry": "temperature from MR phase images",
    "dose": "thermal dose, predicted lesion and margin",
    "dose-fit": "fit dose models to a cohort",
    "probes": "find cryoprobes in a baseline scan",
    "iceball": "segment the ice in each scan",
    "register": "align two scans",
    "npv train": "train a network to predict the non-perfused volume",
    "npv evaluate": "score networks, leaving one subject out",
    "npv predict": "predict the non-perfused volume",
    "mwi prepare": "prepare a microwave set-up",
    "mwi simulate": "simulate analyser sweeps",
    "mwi monitor": "temperature status from analyser sweeps",
    "mwi evaluate": "score the microwave methods in simulation",
    "watch": "follow a procedure as its files arrive",
}
_OPTIONAL_MODULES = {"torch", "monai", "einops", "safetensors", "dask", "distributed", "maxflow", "skrf"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show "°".
    try:
        _run(words)
    except InputError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory for this input. Crop it to the treated region.")
    except ModuleNotFoundError as error:
        if error.name not in _OPTIONAL_MODULES:
            raise
        return _fail(f"This command needs {error.name}. Install this package again with its [all] extra.")
    except BrokenPipeError:
        return 1
    except KeyboardInterrupt:
        return _fail("Interrupted. Earlier results are unchanged.", 130)
    return 0


def _fail(message: str, exit_code: int = 2) -> int:
    print(f"thermal-ablation: {message}", file=sys.stderr)
    return exit_code


def _run(words: list[str]) -> None:
    name = next((name for name in COMMANDS if name.split() == words[: len(name.split())]), None)
    if name is None:
        _explain(words)
    command: Any = importlib.import_module(f"{__package__}.{name.replace(' ', '_').replace('-', '_')}")
    parser = _Parser(prog=f"thermal-ablation {name}", description=COMMANDS[name], allow_abbrev=False)
    if name != "watch":  # Its own subcommands take this.
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    parser.add_argument("--progress-file", type=Path, help=argparse.SUPPRESS)
    command.add_arguments(parser)
    arguments = parser.parse_args(words[len(name.split()) :])

    from thermal_ablation.io.staging import staged_folder
    from thermal_ablation.workflows.publish import write_results

    with staged_folder(arguments.out) as folder, _progress(arguments.progress_file) as progress:
        report = command.run(arguments, folder, progress)
        write_results(folder, report)
    print(f"{report.answer}\nReport: {arguments.out / 'report.html'}")


def _explain(words: list[str]) -> NoReturn:
    parser = _Parser(
        prog="thermal-ablation",
        description="Is the whole tumour treated, with a margin, and is everything else safe?\n"
        "Research software, not a medical device.",
        epilog="commands:\n" + "\n".join(f"  {name:14}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="one of those below; each has its own --help")
    given = parser.parse_known_args(words)[0].command[0]
    near = [name for name in COMMANDS if name.startswith(given)]
    parser.error(f"'{given}' is not a whole command. Try: {', '.join(near)}" if near else f"'{given}' is not a command")


def _tell_panel(path: Path, share: float, step: str) -> None:
    """A panel that started this process reads its progress from a file, and cancels it with another beside it."""
    if path.with_suffix(".cancel").exists():
        raise KeyboardInterrupt
    path.write_text(f"{share:.4f} {step}", "utf-8")


@contextmanager
def _progress(panel_file: Path | None) -> Iterator[Progress]:
    if panel_file:
        yield functools.partial(_tell_panel, panel_file)
        return
    from tqdm import tqdm

    # disable=None shows the bar on a terminal only.
    with tqdm(total=1.0, disable=None, delay=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}") as bar:

        def show(share: float, step: str) -> None:
            bar.set_description(step, refresh=False)
            bar.update(share - bar.n)

        yield show
