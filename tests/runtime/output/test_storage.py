import shutil

import pytest

from tests.runtime.rig import FakeCamera, eventually, read_lines, watching
from thermwatch.runtime.output.storage import Storage

KB = 1024


def fill(folder, size_kb=100):
    folder.mkdir(parents=True)
    start = b'{"version":1,"camera":"","frame":0,"file":null'
    (folder / "frames.jsonl").write_bytes(start.ljust(size_kb * KB))
    return folder


@pytest.fixture
def stocked(tmp_path):
    """Oldest first: an alarm's evidence, a contact's, and two closed folders of routine data."""
    storage = Storage(tmp_path, 1e9)
    folders = [fill(tmp_path / storage.evidence_name(kind)) for kind in ("hot_zone", "contact")]
    for _ in range(2):
        folders.append(fill(storage.open_folder("bow")))
        storage.close_folder(folders[-1])
    return folders


@pytest.mark.parametrize(("cap_kb", "kept"), [(450, "1111"), (350, "1101"), (250, "1100"), (150, "1000"), (50, "0000")])
def test_routine_data_goes_first_and_evidence_never_silently(tmp_path, stocked, cap_kb, kept):
    strangers = fill(tmp_path / "holiday", 900), fill(tmp_path / "evidence" / "000001-mine")
    storage = Storage(tmp_path, cap_kb * KB)
    storage.sweep()
    assert "".join(str(int(folder.exists())) for folder in stocked) == kept
    assert bool(storage.evidence_dropped.trouble) == (not kept.startswith("11"))
    assert all(folder.exists() for folder in strangers)


def test_a_disk_filled_by_others_costs_routine_data_but_no_evidence(tmp_path, stocked, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    storage = Storage(tmp_path, 1e9)
    storage.sweep()
    assert [folder.exists() for folder in stocked] == [True, True, False, False]
    assert storage.full
    assert storage.fault.trouble


def test_numbers_go_on_after_a_restart(tmp_path, stocked):
    storage = Storage(tmp_path, 1e9)
    storage.resume()
    assert storage.open_folder("").name.startswith("000005-")


def test_a_live_recording_moves_on_and_its_oldest_frames_make_room(warm, tmp_path):
    options = {"model": warm, "out": tmp_path, "record": True, "masks": True, "storage_gb": 0.002}
    with watching(FakeCamera(fps=200).source, **options):
        (first, *_) = eventually(lambda: sorted(tmp_path.glob("0*")))
        eventually(lambda: not first.exists() and any(tmp_path.glob("evidence/*")))
    frames = [line["frame"] for path in sorted(tmp_path.glob("0*/frames.jsonl")) for line in read_lines(path)]
    assert frames[0] > 0
    assert frames == sorted(set(frames))
    assert "evidence_dropped" not in [line["kind"] for line in read_lines(tmp_path / "alerts.jsonl")]
