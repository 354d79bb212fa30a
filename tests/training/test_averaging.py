import torch

from thermwatch.training.averaging import write_mean
from thermwatch.training.checkpoint import BUNDLED_WEIGHTS, read_checkpoint, write_checkpoint


def test_the_mean_of_two_checkpoints_is_written_and_exported(tmp_path):
    header, weights = read_checkpoint(BUNDLED_WEIGHTS)
    name = "classifier.conv.bias"
    write_checkpoint(tmp_path / "tuned.safetensors", header, weights | {name: weights[name] + 2})
    write_mean(BUNDLED_WEIGHTS, tmp_path / "tuned.safetensors", tmp_path)
    torch.testing.assert_close(read_checkpoint(tmp_path / "model.safetensors")[1], weights | {name: weights[name] + 1})
    assert (tmp_path / "model.onnx").stat().st_size
