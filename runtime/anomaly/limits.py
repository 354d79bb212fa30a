"""Every threshold of the temperature checks, to be read together. Those that a user may set are in settings.py."""

# Fires, anywhere in the frame.
FIRE_MAX_PLACES = 16
FIRE_EXHAUST_PX = 100  # a steady place up to this size is an exhaust, even with no vessel found beneath it
FIRE_FUNNEL_SHARE = 0.05  # of its vessel's area, at most
FIRE_FLICKER_FRAMES = 7
FIRE_FLICKER_SHARE = 0.15  # the usual change of heat between frames, from which a place is a flame
FIRE_MIN_FLAME_PX = 25  # anything smaller that flickers may be a glint
FIRE_HYSTERESIS_K = 20.0
FIRE_WARM_K = 290.0
FIRE_HOLD_AFTER_S = 1.0
FIRE_REMEMBER_S = 40.0  # how long a place that has cooled is reported as normal

# A part of a target that keeps heating.
RISE_ROWS, RISE_COLUMNS, RISE_CELL = 5, 12, 4  # the grid of parts, and the samples along a side of each
RISE_PERIOD_S = 0.49
RISE_WINDOWS = (12, 48, 240)  # in looks: 6 s, 24 s and 2 minutes at two a second
RISE_MIN_PIXELS = 60
RISE_RESHAPED = 0.2  # a target whose size has changed by this share shows other parts in each cell
RISE_RESTART_S = 2.0
RISE_FORGET_S = 10.0

# The strip of hull that is measured.
STRIP_MIN_LENGTH_PX = 50
STRIP_MIN_DEPTH_PX = 4
STRIP_MAX_HEEL_DEG = 30  # a steeper ship is seen from above, or is a mast
STRIP_MIN_HULL_CONTRAST_K = 2.0
STRIP_MIN_DECK_ZONE_K = 8.0
# The rest are shares of the length.
STRIP_MAX_HEIGHT = 0.28  # anything taller is seen from the bow or the stern
STRIP_MIN_BEAM, STRIP_MAX_BEAM = 0.09, 0.4
STRIP_MIN_FREEBOARD, STRIP_SLIM_FREEBOARD, STRIP_MAX_FREEBOARD = 0.02, 0.07, 0.1
STRIP_MIN_WATERLINE = 0.55  # that must be straight: less is a mask lost in a reflection, or two vessels
STRIP_END_SHARE = 0.02  # left out at each end
STRIP_MAX_OVERREACH = 0.2  # how far the mask may run on into the water

# Zones against the hull model.
ZONE_MAX_ZONES = 3
ZONE_MIN_CONTRAST_K = 2.0
# Added to a span's spread, for what it may hide entirely, leaving no trace in its context:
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
PAST_EDGE = 3  # sections

# Following a hull and its zones.
HULL_PERIOD_S = 0.39  # steel changes slowly; just under 0.4 so that rounding skips no further frame
HULL_MODEL_PERIOD_S = 2.0  # for a normal hull that has not changed
HULL_HOLD_AFTER_LOOKS = 3
HULL_FORGET_S = 10.0
HULL_MAX_STRETCH = 0.06
HULL_SETTLE_S = 3.0
HULL_KINDS = ("hot_zone", "cold_zone")

# The hull model.
MODEL_MIN_SPREAD_K = 0.3  # no hull is known better than a camera measures it
