import math
from collections import Counter

import numpy as np
import pytest

from thermwatch.datasets.sample import LAND, SKY, WATER
from thermwatch.datasets.simulator import CLASSES, simulate_scene
from thermwatch.datasets.simulator.backdrops import Backdrops
from thermwatch.datasets.simulator.chance import Chance
from thermwatch.datasets.simulator.composites import composite
from thermwatch.datasets.simulator.crowds import crowded_street
from thermwatch.datasets.simulator.rendering import render, render_view, surfaces
from thermwatch.datasets.simulator.skies import busy_sky, cut_out
from thermwatch.datasets.simulator.world import AIRCRAFT, OBJECT, PERSON, SHIP, Body, Camera, Surface, Weather

CLEAR = Weather.random(Chance(0))._replace(visibility_m=1e9, sun_k=0.0)


def plate(range_m, label=SHIP, emissivity=1.0):
    """10 m wide and 2 m tall, facing the camera, at 330 K."""
    body = Body(label, "plate", 10, 330.0, weathering_k=0, position=(0, range_m, 0))
    body.block((-5, 5), (0, 0.01), (0, 2), Surface(0, emissivity))
    return body


def seen(bodies, weather=CLEAR):
    return render(bodies, Camera((160, 120), 400, 5, 0), weather)


def test_a_body_has_the_size_place_and_temperature_that_geometry_gives():
    kelvin, labels, (thing,) = seen([plate(100)])
    assert thing.box == (60, 72, 40, 8)
    assert labels.sum() == 40 * 8
    np.testing.assert_allclose(kelvin[thing.box.slices], 330, atol=0.01)


def test_haze_and_low_emissivity_draw_a_body_towards_its_surroundings():
    hazy = seen([plate(100)], CLEAR._replace(visibility_m=100.0))[0][76, 80]
    assert hazy == pytest.approx(CLEAR.air_k + (330 - CLEAR.air_k) / math.e, abs=0.1)
    shiny = seen([plate(100, emissivity=0.5)])[0][76, 80]
    assert shiny == pytest.approx((330 + CLEAR.water_k) / 2, abs=0.1)


def test_clutter_hides_what_is_behind_it_and_has_no_label():
    _, labels, objects = seen([plate(100), plate(99, label=0)])
    assert not labels.any()
    assert objects == ()


def test_a_reflection_warms_the_sea_but_is_not_the_ship():
    calm = CLEAR._replace(wave_slope=0.008, mirror=0.9)
    kelvin, labels, _ = seen([plate(100)], calm)
    assert (kelvin - seen([], calm)[0])[82:86, 65:95].mean() > 10
    assert not labels[80:].any()


def test_a_seed_gives_one_scene():
    first, again, other = (simulate_scene(seed, (96, 64), video=True).frame.counts for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_scenes_hold_every_kind_and_size_at_earthly_temperatures():
    scenes = [simulate_scene(seed, (160, 120), afloat=seed % 4 == 0) for seed in range(120)]
    things = [(scene, thing) for scene in scenes for thing in scene.objects]
    assert len(Counter(thing.kind for _, thing in things)) == 16
    assert min(thing.box.w for _, thing in things) <= 4
    assert max(thing.box.w for _, thing in things) >= 150
    assert any(not scene.objects for scene in scenes)
    assert all(CLASSES.index(thing.class_name) in scene.labels[thing.box.slices] for scene, thing in things)
    assert all(220 < np.median(scene.frame.radiometry.kelvin(scene.frame.counts)) < 330 for scene in scenes)


def test_the_scene_map_shows_sky_water_and_land_and_what_is_behind_a_ship():
    bodies, camera = [plate(100), plate(400, label=0)], Camera((160, 120), 400, 5, 0)
    scene_map = surfaces(bodies, camera, render_view(bodies, camera, CLEAR)[1])
    assert scene_map[[59, 60, 64, 76], 80].tolist() == [SKY, WATER, LAND, WATER]


def stripes(period):
    return np.tile(np.uint8([40, 200]).repeat(period // 2), (300, 400 // period))


BACKDROPS = Backdrops(*[[stripes(8)]] * 4, [np.pad(np.full((12, 5), 255, np.uint8), 3)])


@pytest.mark.parametrize("confusing", [False, True])
def test_composites_have_every_class_and_surface_and_their_ships_stand_in_water(confusing):
    samples = [composite(seed, (160, 128), BACKDROPS, confusing) for seed in range(40)]
    assert {SHIP, AIRCRAFT, PERSON, OBJECT} <= set(np.unique([sample.labels for sample in samples]))
    assert {WATER, SKY, LAND} <= set(np.unique([sample.scene_map for sample in samples]))
    keels = [(scene_map, np.argwhere(labels == SHIP)[-1]) for _, labels, scene_map in samples if SHIP in labels]
    assert np.mean([scene_map[min(y + 1, 127), x] & WATER for scene_map, (y, x) in keels]) > 0.85


def test_composites_keep_the_real_pictures_texture():
    flat = Backdrops(*[[np.full((300, 400), 90, np.uint8)]] * 4, BACKDROPS.people)
    pairs = [[composite(seed, (160, 128), real).counts.astype(int) for real in (BACKDROPS, flat)] for seed in range(10)]
    assert np.median([np.std(striped - plain) for striped, plain in pairs]) > 10


def test_pasted_people_are_warm_and_lamps_have_no_label():
    flat = BACKDROPS._replace(aerial=[np.full((300, 400), 90, np.uint8)])
    samples = [crowded_street(seed, flat) for seed in range(6)]
    assert all(counts[labels == PERSON].mean() > 115 for counts, labels, _ in samples)
    assert any((counts[labels == 0] > 200).sum() > 50 for counts, labels, _ in samples)


def test_an_aircraft_is_cut_out_of_a_calm_sky_only():
    sky = np.full((60, 80), 90, np.uint8)
    sky[28:32, 30:42] = 250
    assert cut_out(sky, 27, 25, 18, 10).sum() == pytest.approx(4 * 12)
    sky[20:26] = 200
    assert cut_out(sky, 27, 25, 18, 10) is None


def test_a_busy_sky_has_bright_aircraft_and_unlabelled_clouds():
    sky, cloudy = np.full((256, 320), 60, np.uint8), np.full((256, 320), 60, np.uint8)
    cloudy[40:60, 100:160] = 200
    samples = [busy_sky(seed, sky, sky * 0 + SKY, cloudy, [np.ones((3, 9), np.float32)])[:2] for seed in range(10)]
    assert all(counts[labels == AIRCRAFT].mean() > np.median(counts) + 10 for counts, labels in samples)
    calm = [(counts, labels) for counts, labels in samples if counts[-20:].std() < 1]
    assert sum(np.count_nonzero(counts[labels == 0] > 100) > 30 for counts, labels in calm) > len(calm) / 2


def test_a_real_texture_changes_the_surfaces_and_not_the_labels():
    texture = np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)
    plain, grained = (simulate_scene(71, (160, 120), texture=given) for given in (None, texture))
    np.testing.assert_array_equal(plain.labels, grained.labels)
    assert (plain.frame.counts != grained.frame.counts)[plain.labels == SHIP].mean() > 0.5
