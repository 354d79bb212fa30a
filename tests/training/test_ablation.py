from thermwatch.tools.bench import ablation as bench
from thermwatch.training import ablation
from thermwatch.training.settings import TrainingSettings


def test_each_ablated_row_differs_from_its_network_in_one_setting():
    for name, settings in ablation._ABLATED.items():
        whole = ablation._MAIN[name.split(" without ")[0]]
        assert sum(getattr(settings, key) != getattr(whole, key) for key in whole.__struct_fields__) == 1


def test_the_table_has_a_spread_for_the_main_rows_only(monkeypatch, capsys):
    monkeypatch.setattr(ablation, "_MAIN", {"Whole": TrainingSettings()})
    monkeypatch.setattr(ablation, "_ABLATED", {"Less": TrainingSettings(without=("dgap",))})
    bench.run(steps=2, seeds=2, scenes=2)
    less, whole = (line.split("|") for line in capsys.readouterr().out.splitlines() if line[2:6] in ("Less", "Whol"))
    assert " to " in whole[2] and " to " not in less[2]
    assert 0.5 < float(less[6]) < float(whole[6]) < 1.5
