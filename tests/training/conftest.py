import numpy as np
import pytest
import torch

from tests.training.toys import TOY_CLASSES, toy
from thermwatch.datasets.labelled import write_sample
from thermwatch.training import batches


@pytest.fixture(autouse=True)
def _small_and_single_threaded(monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.setattr(batches, "_SHAPES", [((64, 64), 4)])


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    for number in range(12):
        write_sample(folder, f"{number:02}", toy(np.random.default_rng(number)), TOY_CLASSES)
    return folder
