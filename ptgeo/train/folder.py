"""The files of a run. Each appears whole or not at all, and `metrics.json` comes last."""

import itertools
import json
import pickle
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from ptgeo.datasets import atomic
from ptgeo.train.blueprint import model_options

FORMAT = "ptgeo-run-1"
RECORD, METRICS, MODELS = "run.json", "metrics.json", "models"
REPORTS = HISTORY, LEARNING_PLOT, TEST, TEST_PLOT = (
    *("learning.csv", "learning.png"),
    *("test.csv", "test.png"),
)


def save(path: Path, content: dict[str, Any]) -> None:
    content = {"format": FORMAT, **content}
    with atomic(path) as scratch, scratch.open("wb") as file:
        if path.suffix == ".json":
            file.write(json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")
        else:
            torch.save(content, file)


def load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            if path.suffix == ".json":
                content = json.load(file)
            else:
                content = torch.load(file, map_location="cpu", weights_only=True)
        except (ValueError, OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
            raise ValueError(f"{path} is damaged, or was not written by ptgeo") from error
    found = content.pop("format", None) if isinstance(content, dict) else None
    if found != FORMAT:
        raise ValueError(f"{path} has the format {found!r}, but this ptgeo reads {FORMAT!r}")
    return content


def members(folder: Path, record: dict[str, Any]) -> dict[tuple[int, int], Path]:
    """The file of each model of a run, by fold and seed."""
    pairs = itertools.product(range(record["folds"]), record["seeds"])
    return {(fold, seed): folder / MODELS / f"fold{fold}-seed{seed}.pt" for fold, seed in pairs}


@contextmanager
def claim(folder: Path, record: dict[str, Any], *, overwrite: bool) -> Iterator[Path]:
    """Hold `folder` for the run that `record` describes, keeping what that run has already done.

    Raises:
        FileExistsError: If the folder is in use, or holds anything that this run would destroy.
    """
    check_usable(folder, overwrite=overwrite)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise FileExistsError(f"Another process is training in {folder}") from None
        check_usable(folder, overwrite=overwrite)
        if overwrite:
            for name in (METRICS, *REPORTS):
                (folder / name).unlink(missing_ok=True)
            if (folder / MODELS).exists():
                shutil.rmtree(folder / MODELS)
        if any(folder.glob(f"{MODELS}/fold*.pt")):
            _check_same(folder, record)
        for scratch in folder.glob(f"{MODELS}/.*.partial*"):  # left by a kill
            scratch.unlink()
        save(folder / RECORD, record)
        yield folder


@contextmanager
def claim_numbered(stem: Path, record: dict[str, Any]) -> Iterator[Path]:
    """Hold the first of `stem`, `stem-2`, ... that is free or has this run, unfinished."""
    with ExitStack() as stack:
        stem.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = stem.with_name(f"{stem.name}-{number}") if number > 1 else stem
            try:
                stack.enter_context(claim(folder, record, overwrite=False))
            except FileExistsError:
                continue
            yield folder
            return


def check_usable(folder: Path, *, overwrite: bool) -> None:
    """Refuse a finished run unless `overwrite` is set, and anything that is not a run always."""
    if folder.is_file():
        raise FileExistsError(f"The output must be a folder, but {folder} is a file")
    if (folder / RECORD).exists():
        try:
            load(folder / RECORD)
        except ValueError as error:
            raise FileExistsError(f"{error}; choose another output folder") from error
    elif others := sorted(path.name for path in folder.glob("[!.]*") if path.suffix != ".log"):
        raise FileExistsError(
            f"{folder} is not a ptgeo run but holds {others[0]}; choose a new or empty folder"
        )
    if (folder / METRICS).exists() and not overwrite:
        raise FileExistsError(
            f"{folder} holds a finished run; choose another folder, or replace it with --overwrite"
        )


def _check_same(folder: Path, record: dict[str, Any]) -> None:
    old, new = load(folder / RECORD), json.loads(json.dumps(record))
    if old["model"] == new["model"]:  # an option newer than the run counts at its default
        old["options"] = json.loads(json.dumps(model_options(new["model"], {}) | old["options"]))
    for key in [key for key in new if key != "origin" and new[key] != old.get(key)][:1]:
        before, after = old.get(key), new[key]
        if isinstance(before, dict) and isinstance(after, dict):
            key = next(k for k in before | after if before.get(k) != after.get(k))
            before, after = before.get(key), after.get(key)
        raise FileExistsError(
            f"{folder} holds an unfinished run whose {key} is {before}, not {after}; repeat its "
            "settings to resume it, choose another folder, or replace it with --overwrite"
        )
