"""Every threshold of the temperature checks, to be read together. Those that a user may set are in settings.py."""

# Following a finding, for every check.
LOOK_PERIOD_S = 0.39  # steel changes slowly; just under 0.4 so that rounding skips no further frame
FORGET_S = 10.0  # longer than an alert takes to be lost, so that nothing forgotten can still be cleared
HOLD_AFTER_SIGNS, HOLD_AFTER_S = 3, 0.7
HOLD_LEEWAY_SHARE = 0.3  # by which a place may differ across a break in the view
YOUNG_FOR_S = 2.0  # how long a finding that has not lasted waits for its next sign
NORMAL_FOR_S = 45.0  # how long a place is reported as normal: longer than any alert takes to clear
RELAPSE_AFTER_S = 5.0  # a place that was normal for this long counts as a new one

# When a track may be another object, or show another side.
VIEW_MIN_IOU = 0.75  # of its boxes in two frames running
VIEW_OTHER_IOU = 0.2  # across a gap: below this, its past is not used
VIEW_MAX_AREA_CHANGE = 0.08
VIEW_MAX_STEP_K = 1.0  # of its bulk against the sea, between two looks
FIRST_SIGHT_RESIZED = 0.15

# Believable temperatures.
SCENE_MIN_K = 190.0  # the warmer parts of a scene; even a clear polar sky reads more
SCENE_MAX_K = 353.0  # its coolest parts
SCENE_STEP_K = 15.0  # far more than a shutter corrects
SCENE_DISTRUST_S = 10.0
SATURATED_FROM_K = 333.0  # a flat top below this is not taken for the end of the camera's range
SATURATED_IS_HOT_FROM_K = 373.0
SATURATED_BAND_K, SATURATED_FLAT_PX, SATURATED_MIN_PX = 0.3, 12, 4

# Hot spots, anywhere in the frame. Levels are shares of the way from the scene's temperature to the limit.
SPOT_LEVELS = (0.83, 0.62, 1.0)  # a spot is followed from here; embers lie on ground this warm; the limit
SPOT_JOIN_PX = 9
SPOT_SCATTERED_PX = 50  # with this many over the limit, patches thinner than 3 px count too
SPOT_MANY = 150
GLITTER_MIN_PATCHES, GLITTER_REACH_PX = 5, 31
GLITTER_SAMPLE_S = 0.19
GLITTER_KEPT_SHARE = 0.6  # of a crowd's pixels, from one sample to the next: with fewer, it twinkles
GLITTER_LASTING_SAMPLES = 10
GLITTER_WARM_SHARE = 0.35
GLINT_MAX_PX = 60  # a spot up to this size must show that it lasts
PLACE_SETTLED_S, PLACE_UNBROKEN_S = 0.19, 3.0
PLACE_FORGET_S = 3.0
PLACE_EMERGING_S = 0.5
PLACE_GROWTH, PLACE_USUAL_S = 1.8, 20.0  # a place grows if its heat is this many times what is usual over that time
FLICKER_SAMPLES, FLICKER_FEW_SAMPLES, FLICKER_SAMPLE_S = 7, 4, 0.06
FLICKER_SHARE = 0.12  # the usual change of heat between samples, from which a place is a flame
FLICKER_MIN_PX, FLICKER_SMALL_SHARE = 25, 0.3  # a smaller place also flickers as it slides across the pixels

# Fires.
FIRE_MIN_PX = 4
FIRE_MIN_SIZE_PX = 50  # smaller ones count as this large, so that no flicker doubles them
FIRE_WARM_K = 290.0
FIRE_MAX_BEFORE_K = 333.0  # a place that was warmer before its alarm was burning already, unless it is a funnel
FIRE_SLACK_K = 10.0
FIRE_NEIGHBOUR_SHARE = 0.1  # of the frame's width: patches this close share one alert

# What is hot and no fire.
FUNNEL_SHARE = 0.05  # of its vessel's area, at most
FUNNEL_SMALL_PX, FUNNEL_SMALL_SHARE = 600, 0.2  # a small vessel's is larger beside it
FUNNEL_MAX_LENGTH = 0.3  # of its vessel's
FUNNEL_GAIN_K = 100.0  # since first sight
REFLECTION_LOSS_K = 5.0
EXHAUST_PX = 100  # of an aircraft
EXHAUSTS_PX = 200  # of all the vessels in a frame that the network has missed
BODY_K = 2.0  # by which such a vessel stands out
SUN_MAX_WIDTH = 0.15  # of the frame: a 3.5° lens
SUN_MAX_TARGET_TIMES = 3.0  # a target this much longer is not the sun itself, outlined by the network
SUN_SKY_K = 3.0  # with no horizon, sky is what is this much colder than the bottom of the frame
SUN_UNEVEN_SHARE = 0.015
SUN_FLICKER_SHARE = 0.06
SUN_BODY_K = 20.0

# The parts of a target.
PARTS_MIN_PIXELS = 60
PARTS_RESHAPED = 0.2  # a target whose size has changed by this share shows other parts in each cell
PARTS_RESTART_S = 2.0
PARTS_MIN_SIZE = 0.25  # of the target's length: the grid cannot tell smaller sizes apart
RISE_WINDOWS = (4, 8, 16, 60, 300)  # in looks: the last three are 6 s, 24 s and 2 minutes at the full rate
RISE_MIN_S = 5.5
STEP_K, STEP_HIGH_UP_K, STEP_SLACK_K = 12.0, 30.0, 4.0
# Above the sea and air, and the least temperature. The sun heats a deck more than a side.
HOT_FROM_THE_SIDE_K, HOT_FROM_ABOVE_K = (35.0, 323.0), (55.0, 348.0)
HOT_SHARE, HOT_SMALL_SHARE, HOT_SMALL_PIXELS = 0.08, 0.45, 200  # of the parts; an exhaust fills much of a small boat
HOT_USUAL_K, HOT_SLACK_K = 12.0, 6.0

# The strip of hull that is measured.
STRIP_MIN_LENGTH_PX = 45  # the outline of a 50 px ship may be this short
STRIP_MIN_DEPTH_PX = 3
STRIP_MAX_HEEL_DEG = 30  # a steeper ship is seen from above, or is a mast
STRIP_MIN_HULL_CONTRAST_K = 2.0
STRIP_MAX_WAKE_K = 3.0  # what differs more from the surroundings is plating
STRIP_MIN_DECK_ZONE_K = 8.0
STRIP_MAX_COLD_OBJECT_K = 7.0  # nothing afloat is colder than a hull by more
# The rest are shares of the length.
STRIP_MAX_HEIGHT = 0.28  # anything taller is seen from the bow or the stern
STRIP_MIN_BEAM, STRIP_MAX_BEAM = 0.09, 0.4
STRIP_MIN_FREEBOARD, STRIP_SLIM_FREEBOARD, STRIP_MAX_FREEBOARD = 0.02, 0.07, 0.1
STRIP_MIN_WATERLINE = 0.55  # that must be straight: less is a mask lost in a reflection, or two vessels
STRIP_END_SHARE = 0.02  # left out at each end
STRIP_MAX_OVERREACH = 0.2  # how far the mask may run on into the water

# Zones by the plain rule.
STRONG_HOT_K, STRONG_COLD_K = 13.5, 10.0  # from the hull's usual level: more than any engine room or tank
STRONG_SHORT_K, STRONG_SHORT_SECTIONS = 10.0, 21  # above the plating on both sides
STRONG_DIP_K = 3.0  # plating further below the median is no measure for what lies beside it
STRONG_OVERRUN_K = 18.0  # a median this far above the sea is part of the zone
STRONG_CROSSING_TIMES = 2.0  # the other target may be what is warm

# Zones against the hull model.
ZONE_SHADOW_SECTIONS = 8
ZONE_SKIRT_K_PER_SECTION, ZONE_MAX_SKIRT = 0.2, 12
ZONE_MAX_ZONES = 5
ZONE_PROMINENCE = 4  # a zone's size over the model's mean error on the rest of the hull
ZONE_SURE_MARGIN = 3.0  # a score this far over the threshold needs no prominence
ZONE_MIN_DELTA_K = 1.8
ZONE_MIN_CONTRAST_K = 2.0
# A model with no classifier adds to a span's spread for what it may hide:
ZONE_ENGINE_DOUBT_K = 1.7  # the engine room, if it is long and warm
ZONE_TANK_DOUBT_K = 0.5  # a ballast tank, if it is long and cool
ZONE_TRANSOM_DOUBT_K = 1.5  # the transom, in sun or shade, if it lies within the last few sections
ZONE_TRANSOM_SECTIONS = 6

# Zones against the same hull earlier.
PAST_KEEP_S = 20.0  # over longer times a ship turns, and the sun moves on its plating
PAST_STEADY_K = 1.0
PAST_MIN_CHANGE_K = 3.0
PAST_MIN_SECTIONS, PAST_MAX_SECTIONS = 3, 40
PAST_MAX_SLIP = 5  # sections by which either end of the mask may have moved
PAST_PROMINENCE = 8  # a change over the mean change of the rest
PAST_PLAY = 1  # sections by which any feature may still be off
PAST_EDGE = 3  # sections

# When an earlier outline stands in.
OUTLINE_HELD_S = 3.0, 60.0  # without a finding, and with one
OUTLINE_SHRUNK = 0.08  # of its length, between two looks
OUTLINE_SAME_K, OUTLINE_SAME_SHARE = 1.5, 0.65  # of its pixels; a zone changes the rest

# Following a hull and its zones.
HULL_MODEL_PERIOD_S = 2.0  # for a normal hull that has not changed
HULL_MAX_STRETCH = 0.06
HULL_MAX_TURN = 0.3  # the log of the change in length, beyond which a zone may have turned out of sight
HULL_SETTLE_S = 3.0
HULL_MIN_SIZE = 0.1  # of the length: shorter zones count as this long, so that no noise doubles them
# A zone is over within this share of its strength, and this much at most. The second is for a hull with no past.
HULL_SLACK, HULL_GUESSED_SLACK = (0.1, 4.0), (0.35, 8.0)
HULL_ELSEWHERE_K = 2.0  # what the rest of the hull may be off, beyond that
HULL_DRIFT_K_PER_S, HULL_MAX_DRIFT_K = 0.01, 3.0  # sun and wind

# The hull model.
MODEL_MIN_SPREAD_K = 0.3  # no hull is known better than a camera measures it
