from itertools import chain

from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.output.journal import Entry, Journal

FIRE = Entry(id=1, number=100, kind="over_temperature", state="raised", text="FIRE", evidence="evidence/first")


def long_journal(folder):
    journal = Journal(folder)
    journal.add([FIRE])
    journal.add(Entry(id=id, number=500, kind="contact", state="lost", active=False, text="") for id in range(2, 9000))
    journal.sync()
    journal.bookmark(lambda: [FIRE])
    journal.close()


def test_a_start_reads_only_the_end_of_a_long_journal_and_still_knows_an_old_alarm(tmp_path, caplog):
    long_journal(tmp_path)
    listed, lines = Journal(tmp_path).recall()
    lines = list(lines)
    assert len(lines) < 500
    assert lines[-1].id == 8999
    assert [(alert.id, alert.evidence) for alert in AlertManager().restore(chain(listed, lines), 0)] == [
        (1, FIRE.evidence)
    ]
    assert not caplog.messages


def test_a_damaged_bookmark_costs_only_time(tmp_path):
    long_journal(tmp_path)
    (tmp_path / "bookmark.json").write_bytes(bytes(100))
    assert next(Journal(tmp_path).recall()[1]) == FIRE


def test_the_bookmark_of_an_archived_journal_is_forgotten(tmp_path):
    long_journal(tmp_path)
    (tmp_path / "alerts.jsonl").write_bytes(b"")
    assert [list(part) for part in Journal(tmp_path).recall()] == [[], []]


def test_a_journal_that_is_moved_away_is_begun_anew_and_its_open_alarms_are_kept(tmp_path):
    journal = Journal(tmp_path)
    journal.add([FIRE])
    journal.sync()
    (tmp_path / "alerts.jsonl").rename(tmp_path / "archived.jsonl")
    later = Entry(id=2, number=500, kind="contact", state="raised", text="")
    journal.add([later])
    journal.sync()
    journal.bookmark(lambda: [FIRE])
    journal.close()
    assert [list(part) for part in Journal(tmp_path).recall()] == [[FIRE], [later]]
