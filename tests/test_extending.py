"""A kind of alert, a transport and a class's priority are each added in one place."""

import io
from types import SimpleNamespace

import numpy as np
import pytest

from tests.runtime.conftest import warm  # noqa: F401
from tests.runtime.rig import scene
from thermwatch.common.errors import InputError
from thermwatch.runtime import Pipeline, load_settings
from thermwatch.runtime.alerts import KINDS, Priority
from thermwatch.runtime.alerts.table import Kind
from thermwatch.runtime.capture import Source
from thermwatch.runtime.detector import Detections
from thermwatch.runtime.links.connection import Connection
from thermwatch.runtime.links.transports import TRANSPORTS
from thermwatch.runtime.targets import Box, Target
from thermwatch.runtime.watch import Watch


@pytest.fixture
def model(request):
    return request.getfixturevalue("warm")


def alerts_of(**options):
    with Pipeline(threads=1, **options) as pipeline:
        return [alert for index in range(20) for alert in pipeline.process(scene(index)).alerts]


def test_a_new_kind_is_a_row_and_a_new_transport_an_entry(model, monkeypatch, tmp_path):
    far = io.BytesIO()

    class Wire(Connection):
        descriptors, read, write, close = list, bytes, far.write, tuple

    monkeypatch.setitem(TRANSPORTS, "pair", lambda host, port: Wire())
    monkeypatch.setitem(KINDS, "intruder", Kind("INTRUDER", Priority.ALARM, "target", range(1, 5), 0.5, 5, 5, 60))

    options = {"serial": "pair://bridge:1", "baud": 115_200, "classes": {"ship": {"alert": "intruder"}}}
    Watch(load_settings(model=model, out=tmp_path, **options), {"": Source(map(scene, range(20)), name="sea")}).run()
    assert b",001,A,V,INTRUDER T01 SHIP*" in far.getvalue()
    assert list(tmp_path.glob("evidence/*-intruder/snapshot.jpg"))


def test_a_class_gets_its_own_priority_score_and_size_from_its_row(model):
    (alarm,) = alerts_of(model=model, classes={"ship": {"alert": "target_alarm"}}, alerts={"contacts_per_minute": 0})
    assert (alarm.priority, alarm.needs_acknowledgement, alarm.text) == (Priority.ALARM, True, "TARGET ALARM T01 SHIP")
    assert [alert.priority for alert in alerts_of(model=model)] == [Priority.CAUTION]
    assert not alerts_of(model=model, classes={"ship": {"min_pixels": 5000}})


@pytest.mark.parametrize(
    ("classes", "said"),
    [
        ({"shp": {"hull": False}}, "no class of the model, which has ship"),
        ({"ship": {"alert": "hot_zone"}}, "must be one of contact"),
        ({"ship": {"min_scor": 0.5}}, "min_score"),
    ],
)
def test_a_mistaken_row_is_named(model, classes, said):
    with pytest.raises(InputError, match=said):
        Pipeline(model=model, classes=classes)


def test_a_detector_needs_no_network():
    buoy = Target("buoy", Box(5, 5, 6, 6), 1.0, np.ones((6, 6), bool))
    detect = lambda frame, image: Detections([buoy], np.zeros(image.shape, np.uint8), {})  # noqa: E731
    (contact,) = alerts_of(detector=SimpleNamespace(backend="none", detect=detect, close=lambda: None))
    assert contact.text == "CONTACT T01 BUOY"
