import re
from pathlib import Path

import pytest

from thermwatch.common.errors import InputError
from thermwatch.runtime import load_settings
from thermwatch.runtime.capture import CaptureSettings
from thermwatch.runtime.settings import Settings
from thermwatch.tools.commands.run import command


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "boat.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(tmp_path / "boat.toml", **options)

    return load


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bauds = 4800", ["'bauds'", "'baud'"]),
        ("Serial = 'x'", ["'Serial'", "'serial'"]),
        ("port = 'x'", ["'serial'"]),
        ("refine = false", ["'no_refine'"]),
        ("[alerts]\ncontact_per_minute = 1", ["alerts.contact_per_minute'", "alerts.contacts_per_minute'"]),
        ("[alerts]\nbaud = 4800", ["alerts.baud", "top of the file"]),
        ("talker = 'RA'", ["[link]"]),
        ("[[alerts.ignore]]\nbox = [0, 0, 1, 1]\n[[alerts.ignore]]\nboxx = 1", ["alerts.ignore[1].boxx"]),
        ("[[alerts.ignore]]\nbox = [0, 0, 1, 1]\ncamera = 'bow'", ["'bow'"]),
        ("[cameras.bow]\nsorce = 'x'", ["cameras.bow.sorce", "cameras.bow.source"]),
        ("[cameras.bow]\nfps = 1", ["[cameras.bow] needs a source"]),
        ("[camera.bow]\nsource = 'x'", ["[cameras.NAME]"]),
        ("[cameras.'../up']\nsource = 'x'", ["../up", "letters"]),
        ("[cameras.bow]\nsource = 'x'\n[cameras.bow.mounting]\nplatform = 'fixed'", ["bow.mounting", "horizontal_fov"]),
        ("source = 'x'\n[cameras.bow]\nsource = 'y'", ["source"]),
        ("kelvin_per_count = 1\n[cameras.bow]\nsource = 'x'\nspan_c = [0, 9]", ["cameras.bow", "only one"]),
        ("protocol = 'nmae'", ["protocol", "nmea, mavlink"]),
        ("baud = '4800'", ["baud", "int"]),
        ("masks = 'no'", ["masks", "bool"]),
        ("fps = nan", ["fps"]),
        ("web_token = 'short'", ["web_token", "16"]),
        ("no-refine = true\nno_refine = false", ["twice"]),
        ("[link]\nport = 'x'", ["serial"]),
        ("serial = 'x'\n[link]\nnavigation_port = 'x'", ["navigation_port"]),
        ("serial = 'x'\n[link]\nsentences = ['TTM']", ["ALR or ALF"]),
        ("[link]\ntalker = 'I,'", ["talker"]),
        ('[link]\nmnemonic = "ABC\\n"', ["mnemonic"]),
        ("serial = '192.168.1.5:10110'", ["udp://HOST:PORT"]),
        ("serial = 'udp:127.0.0.1:14550'", ["udp://HOST:PORT"]),
        ("[[links]]\naddress = 'tcp://plotter'", ["links[0]", "tcp://HOST:PORT"]),
        ("[[links]]\naddress = 'tcp://plotter:65536'", ["links[0]", "tcp://HOST:PORT"]),
        ("[[links]]\naddress = ''", ["links[0].address"]),
        ("[[links]]\nport = 10110", ["'links[0].address'"]),
        ("[[links]]\nprotocol = 'json'", ["needs an address"]),
        ("[links]\naddress = 'x'", ["[[links]]"]),
        ("serial = 'x'\n[[links]]\naddress = 'x'", ["twice"]),
        ("processing_size = '8x8'", ["16 to 4096"]),
        ("fps = 1\nserial = /dev/ttyUSB0", ["line 2"]),
        ("fps = 1".encode("utf-16"), ["UTF-8"]),
        pytest.param("a = " + "[" * 5000, ["not valid TOML"], id="deep"),
        pytest.param("#" * 300_000, ["too long"], id="long"),
    ],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(InputError) as error:
        load(text)
    assert all(word in str(error.value) for word in ["boat.toml", *words]), error.value


def test_a_file_from_notepad_with_keys_spelled_as_options(load):
    assert load(b"\xef\xbb\xbfkelvin-per-count = 0.01\r\n") == load("kelvin_per_count = 0.01") != Settings()


def test_cameras_inherit_from_the_top_and_options_override_both(load):
    text = "fps = 5\nemissivity = 0.9\n[cameras.a]\nsource = 'a'\n[cameras.b]\nsource = 'b'\nfps = 9\nemissivity = 0.8"
    cameras = load(text, emissivity=0.7).each_camera.values()
    assert [(camera.fps, camera.emissivity) for camera in cameras] == [(5, 0.7), (9, 0.7)]


def test_every_option_is_a_key():
    assert {option.name for option in command.params} - set(Settings.__struct_fields__) == {"config"}


def test_the_manual_names_every_key():
    manual = (Path(__file__).parents[2] / "docs/reference/configuration.md").read_text()
    assert set(Settings.__struct_fields__) - set(CaptureSettings.__struct_fields__) <= set(re.findall(r"\w+", manual))
