import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from thermwatch.common.errors import InputError
from thermwatch.tools.cli import main
from thermwatch.training import loop
from thermwatch.training.checkpoint import BUNDLED_WEIGHTS, read_checkpoint
from thermwatch.training.networks import Design
from thermwatch.training.settings import TrainingSettings
from thermwatch.training.start import set_start


def same_state(first, second):
    one, other = (read_checkpoint(out / "checkpoint.safetensors")[1] for out in (first, second))
    return all(torch.equal(one[name], other[name]) for name in one)


def test_fine_tuning_teaches_the_bundled_model_a_new_class(toy_folder, tmp_path, capsys):
    assert main(["train", str(toy_folder), "--steps", "60", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "curves.png").stat().st_size
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "model.onnx"), str(toy_folder), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["iou"]["raft"] > 0.8


def test_classes_keep_their_weights_by_name():
    design = Design(classes=("background", "aircraft", "buoy"))
    network = design.build()
    set_start(network, design, "bundled")
    assert torch.equal(
        network.classifier.conv.weight[4:8], read_checkpoint(BUNDLED_WEIGHTS)[1]["classifier.conv.weight"][8:12]
    )


def test_a_stopped_run_goes_on_exactly_but_not_with_other_settings(toy_folder, tmp_path, monkeypatch):
    settings = TrainingSettings(steps=8, start="scratch", simulated=0.3)
    loop.train(toy_folder, tmp_path / "whole", settings)
    learn = loop._Run.learn
    with monkeypatch.context() as patch:
        patch.setattr(loop._Run, "learn", lambda run, *batch: sys.exit() if run.step == 4 else learn(run, *batch))
        with pytest.raises(SystemExit):
            loop.train(toy_folder, tmp_path / "stopped", settings)
    assert not same_state(tmp_path / "whole", tmp_path / "stopped")
    with pytest.raises(InputError, match="other settings"):
        loop.train(toy_folder, tmp_path / "stopped", TrainingSettings(steps=9, start="scratch"))
    loop.train(toy_folder, tmp_path / "stopped", settings)
    assert same_state(tmp_path / "whole", tmp_path / "stopped")


KILLED_AT = """
import os, signal, sys
from thermwatch.tools.cli import main
from thermwatch.training import batches, loop
batches._SHAPES = [((64, 64), 4)]
learn, last = loop._Run.learn, int(sys.argv[1])
def learn_or_die(run, *batch):
    if run.step == last and os.environ["RANK"] == "0":
        os.kill(os.getpid(), signal.SIGKILL)
    learn(run, *batch)
loop._Run.learn = learn_or_die
sys.exit(main(sys.argv[2:]))
"""


def test_two_torchrun_processes_train_and_resume_after_a_kill(toy_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("RES_OPTIONS", "attempts:0")  # torch asks DNS for the loopback's name, and would wait for it
    script = tmp_path / "train.py"
    script.write_text(KILLED_AT)

    def torchrun(out, killed_at):
        launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        job = ["train", toy_folder, "--steps", "6", "--weights", "scratch", "--out", tmp_path / out]
        return subprocess.run([*launcher, "--nproc-per-node=2", script, str(killed_at), *job], timeout=200).returncode

    assert torchrun("whole", -1) == 0
    assert torchrun("killed", 3) != 0
    assert read_checkpoint(tmp_path / "killed" / "checkpoint.safetensors")[0].progress["step"] == 3
    assert torchrun("killed", -1) == 0
    assert same_state(tmp_path / "whole", tmp_path / "killed")
    loop.train(toy_folder, tmp_path / "alone", TrainingSettings(steps=6, start="scratch"))
    assert not same_state(tmp_path / "whole", tmp_path / "alone")


def test_a_pickle_is_refused_without_being_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match=r"not a \.safetensors file"):
        read_checkpoint(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()
