import json
import shutil

import pytest
import torch
from train.toy import SMILES

from ptgeo.train import Run, folder
from ptgeo.train.loop import Loop


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture
def interrupt(train, monkeypatch):
    """Start a run and stop it as it begins its `count`-th epoch. Returns the epochs run after."""

    def start(count, **settings):
        epochs, real = [], Loop._train

        def counted(self, epoch, bar):
            epochs.append(epoch)
            if len(epochs) == count and not stopped:
                raise KeyboardInterrupt
            return real(self, epoch, bar)

        monkeypatch.setattr(Loop, "_train", counted)
        stopped = False
        with pytest.raises(KeyboardInterrupt):
            train(checkpoint_seconds=0, **settings)
        stopped = True
        epochs.clear()
        return epochs

    return start


def test_a_run_resumes_to_the_same_result(train, interrupt):
    settings = {"epochs": 4, "seeds": 2, "ema": 0.9, "options": {"noisy": True}}
    whole = train(**settings, out="whole")
    epochs = interrupt(7, **settings)
    with pytest.raises(ValueError, match="unfinished; repeat its command"):
        Run.load("runs/mols-toy")
    resumed = train(**settings)
    assert epochs == [2, 3] and resumed.path.name == "mols-toy"
    assert torch.equal(resumed.predict_each(SMILES), whole.predict_each(SMILES))
    assert (resumed.path / "learning.csv").read_text() == (whole.path / "learning.csv").read_text()


def test_a_run_resumes_after_its_model_gains_an_option(train, interrupt, tmp_path):
    epochs = interrupt(2, out="run")
    record = folder.load(tmp_path / "run" / folder.RECORD)
    del record["options"]["noisy"]
    folder.save(tmp_path / "run" / folder.RECORD, record)
    with pytest.raises(FileExistsError, match="noisy is False, not True"):
        train(out="run", options={"noisy": True})
    train(out="run")
    assert epochs == [1]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"lr": 0.5}, "lr is 0.02, not 0.5"),
        ({"target": "warm"}, "names"),
        ({"split": None}, "split"),
    ],
)
def test_other_settings_never_resume_a_run(train, interrupt, tmp_path, change, named):
    interrupt(2, out="a")
    before = contents(tmp_path / "a")
    with pytest.raises(FileExistsError, match=f"unfinished run whose {named}"):
        train(out="a", **change)
    assert contents(tmp_path / "a") == before


def test_a_finished_run_is_replaced_only_on_request(train):
    run = train(out="a", seeds=2)
    (run.path / "notes.txt").write_text("mine")
    before = contents(run.path)
    with pytest.raises(FileExistsError, match=r"finished run.*--overwrite"):
        train(out="a", seeds=2)
    assert contents(run.path) == before
    again = train(out="a", overwrite=True, test=False)
    assert len(again.metrics["folds"]) == len(list(again.path.glob("models/*"))) == 1
    assert (run.path / "notes.txt").read_text() == "mine" and not (run.path / "test.csv").exists()


@pytest.mark.parametrize("name", ["metrics.json", "run.json", "models/mine.pt"])
def test_a_foreign_folder_is_never_touched(train, tmp_path, name):
    file = tmp_path / "theirs" / name
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    with pytest.raises(FileExistsError, match="choose"):
        train(out="theirs", overwrite=True)
    assert contents(tmp_path / "theirs") == {file: b"{}"}


def test_two_runs_cannot_share_a_folder(train, tmp_path):
    with (
        folder.claim(tmp_path / "a", {}, overwrite=False),
        pytest.raises(FileExistsError, match="Another process"),
    ):
        train(out="a", overwrite=True)


def test_a_changed_folder_is_named(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    assert torch.equal(Run.load(copy).predict(SMILES), run.predict(SMILES))
    weights = copy / "models/fold0-seed0.pt"
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(ValueError, match=r"fold0-seed0.pt is damaged"):
        Run.load(copy).predict(SMILES)
    record = json.loads((copy / "run.json").read_text())
    for change, message in [({"format": "ptgeo-run-9"}, "ptgeo-run-9"), ({"model": "x"}, "plugin")]:
        (copy / "run.json").write_text(json.dumps(record | change))
        with pytest.raises(ValueError, match=message):
            Run.load(copy)
