import sys

from thermwatch.tools.cli import main


def test_a_missing_extra_is_named_with_the_command_that_installs_it(monkeypatch, tmp_path, capsys):
    monkeypatch.delitem(sys.modules, "thermwatch.training.loop", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "model")]) == 2
    assert capsys.readouterr().err == 'Training needs torch. Install it with: pip install "thermwatch[train]"\n'
