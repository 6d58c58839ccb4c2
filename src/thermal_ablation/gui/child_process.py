"""Our command line in a process of its own, for work that is too long or heavy for a thread."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import thermal_ablation
from thermal_ablation.errors import InputError
from thermal_ablation.progress import Progress

_POLL_S = 0.1


def run_command(words: Sequence[object], progress: Progress) -> None:
    """Call it from a job's `compute`. Cancelling the job stops the process."""
    search_path = [str(Path(thermal_ablation.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    python = shutil.which("PythonSlicer") or sys.executable
    with tempfile.TemporaryDirectory() as scratch:
        progress_file, errors = Path(scratch) / "progress", Path(scratch) / "errors"
        progress_file.touch()
        with errors.open("wb") as error_stream:
            process = subprocess.Popen(
                [python, "-m", "thermal_ablation", *map(str, words), "--progress-file", str(progress_file)],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path), "PYTHONUTF8": "1"},
                stdout=subprocess.DEVNULL,
                stderr=error_stream,
            )
        try:
            while process.poll() is None:
                share, _, step = progress_file.read_text("utf-8").partition(" ")
                progress(float(share or 0), step)
                time.sleep(_POLL_S)
        finally:
            # PythonSlicer is a launcher, and a signal would stop only that. The command itself stops on this.
            progress_file.with_suffix(".cancel").touch()
            process.wait()
        if process.returncode:
            lines = errors.read_text("utf-8", "replace").strip().splitlines() or [f"Exit code {process.returncode}."]
            raise InputError(lines[-1].removeprefix("thermal-ablation: "))
