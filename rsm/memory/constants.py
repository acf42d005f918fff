"""Every number that the model assumes, each with its origin.

"Fitted" means set by a search, and "chosen" by hand, on the development sets: YCB-Video, T-LESS,
Witham, HOMER+, MOT17, the tuning part of the 3D rooms, and our sensors on seeds 20,000 to 29,999.
"""

import math

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0

# --- How a detector treats one thing at one place ---------------------------------------------
# A dictionary gives values and their prior weights. Which value holds is learned.

# The share of looks that report a real object. Fitted on still objects and rooms.
DETECTION_RATES = {0.997: 0.25, 0.92: 0.16, 0.72: 0.35, 0.45: 0.28, 0.2: 0.03, 0.04: 0.002}
# The share of looks that report a thing which is not there. Fitted on still objects and rooms.
GHOST_RATES = {1e-6: 1.0, 0.01: 0.13, 0.05: 0.2, 0.2: 0.05, 0.5: 0.013, 0.9: 0.006}
# The kinds of error: (seconds that it lasts, chance that it repeats from the same spot, metres
# over which that chance falls by e). The last is DETR's in the tuning rooms. Weights fitted.
KINDS = {
    (0.0, 0.0, 1.0): 0.8,
    (0.25, 0.0, 1.0): 0.08,
    (1.0, 0.0, 1.0): 0.08,
    (3.5, 0.0, 1.0): 0.06,
    (11.0, 0.0, 1.0): 0.15,
    (35.0, 0.0, 1.0): 0.35,
    (0.0, 0.97, 0.3): 0.16,
    (0.0, 0.7, 0.8): 0.22,
}
MOST_REPEAT = 0.998  # even two looks at one instant can differ
RECENT_LOOKS = 8  # from one spot, whose share of reports the next look may repeat. Chosen.
SCENE_LIFE = DAY  # how long a view of a place stays as it was. Chosen.
# The share of time that a thing is blocked from view, the same share when it first comes into view,
# and the seconds for which it is. Chosen on MOT17, where people walk behind each other.
HIDDEN, HIDDEN_AT_FIRST, HIDDEN_SECONDS = 0.01, 0.12, 1.4
FADING = 3  # after a score s, a thing is going out of sight with the chance (1 − s) to this power

# A thing's scores scatter about a mean strength μ, which has the weight μ^(a + b × rate).
SCORE_LEVELS = (0.03, 0.17, 0.35, 0.55, 0.72, 0.86, 0.96)  # from a score of 0.06 to one of 0.998
REAL_SCORES, GHOST_SCORES = (1.2, 3.5), (0.0, 0.5)  # a and b. Fitted on still objects and rooms.
WEAK, FAINTEST = 0.08, 0.35  # this share of real things has any μ from 0.35 up. Chosen.
# The spread of a strength about its mean, and the same for a real thing at the top rate. Chosen.
SCORE_SPREAD, STEADY_SPREAD = 0.22, 0.18
SCORE_DRIFT = 0.02  # the chance, at each report, that the mean jumps to any level. Chosen on MOT17.
ODD_SCORES = 0.15  # the share of scores that have nothing to do with their mean. Chosen.

# --- What a camera's errors have in common ------------------------------------------------------

ODD_KINDS = 0.05  # the share of things whose errors are not of their camera's kind. Fitted.
ODD_RATES = 0.02  # the same for the detection rate. Chosen on our sensors.
NEXT_RATES = 0.02  # the share of things that have either rate next to their camera's. Fitted.
# A camera may not treat things alike. Then they have these shares of DETECTION_RATES, with this
# prior chance. The first mix is chosen on MOT17, and the second on the tuning rooms.
UNEVEN = {(0.5, 0.29, 0.11, 0.07, 0.028, 0.002): 0.2, (0.04, 0.13, 0.25, 0.26, 0.22, 0.1): 0.25}
# A camera that evidently has ghosts barely sees this share of real things, which have these shares
# of DETECTION_RATES. "Evidently" is the scale of its ghosts to this power. Chosen on T-LESS.
HARD, HARD_RATES, EVIDENT = 0.28, (0, 0, 0.1, 0.25, 0.4, 0.25), 8
STAYS_EVEN = 0.97  # the chance that a camera is as even as before when its errors change. Chosen.
FURNITURE = 0.3  # the chance that the errors on furniture are those on objects. Chosen.
EASY_FURNITURE = 0.9  # the chance that otherwise it is hardly ever missed. Chosen.
STRAYS, STRAY_READINGS = 0.06, 15.0  # a prior of 6% wrong places, worth 15 readings. Chosen.
GHOST_SCALES = {0.0003: 0.2, 1.0: 0.8}  # a camera has next to no ghosts, or GHOST_RATES. Chosen.
CONFUSIONS = 4  # a wrong reading could name at least this many places
UNDECLARED = 0.03  # the chance that a place was in view although its frame lists only others
STEADY_LOOKS, STEADY_SECONDS = 1000, 3 * HOUR  # conditions hold for the longer of these. Chosen.
UNCHANGED = 0.05  # the chance that they hold through even the longest absence. Chosen.
OUTAGE = 0.004  # the odds of a failed camera, before an empty frame is weighed
TOGETHER = 0.1  # the chance that one more thing vanishes with the others. So three are suspect.
OUTAGE_SECONDS = DAY  # how long a failure is expected to last: a winter's night, and more

# --- How things come, go and move ---------------------------------------------------------------

BIRTH = 0.065  # the chance that a place holds a thing of a given label. Fitted on still objects.
# Among n labels, n / (n + 10) are expected to have a second object, a guess worth 4 labels. Chosen.
COMMON_LABELS, LABELS = 10.0, 4.0
FURTHER, CROWD = 0.25, 6  # the least such share, if a frame shows two; with six it is 1. Chosen.
SURPRISE = 7e-5  # the chance, at each look, of a change that no habit foretold. Chosen on MOT17.
SLOT = 20 * MINUTE  # habits are counted in slots of the day, at most one count a slot
SPREAD, REACH = 0.65, 4  # a count reaches 4 slots each way. Chosen on HOMER+'s training days.
SLOT_PRIORS = (1000.0, 25.0, 5.0, 1.0)  # from "the hour says nothing" to "it says all"
SCEPTICISM = 3.0  # the log-odds that each step along SLOT_PRIORS has to earn
STRANGE = 2.0  # prior counts, shared among all places, so that no place is ruled out
UNKNOWN_PLACES = 3.0  # "no place I know" weighs as much as this many places
UNSEEN_COUNTS = 1.0  # the weight in a habit of a belief that rests on misses alone
HABIT_LIFE = 365 * DAY  # a habit that no sighting confirms fades in this time

# --- Book-keeping: these bound the work, and decide what is reported ------------------------------

MOST_SPOTS = 12  # places that one object keeps apart from "elsewhere"
LOGGED_LOOKS = 32  # that a place keeps for objects which have not yet taken them in
THRONG = 64  # objects at one place, past which each takes in a run of misses in one step
VANTAGES = 16  # viewpoints that a place remembers
SAME_SPOT = 0.05  # metres within which two looks share a viewpoint
WITNESSES, FURNITURE_WITNESSES = 24, 8  # things that a camera's errors are learned from
SETTLED = 0.7  # a stay begins when a place is this probable
CONFIRMED = 0.9  # a new thing's arrival counts as a move once it is this probable
RETURNED = 0.3  # a thing has been away and come back if it is less likely than this to have stayed
NEGLIGIBLE = 0.02  # an object that is less likely to be real is not listed
SHAKEN_BOX = 0.45  # the overlap of two rough boxes on one thing, if they have one label
SAME_BOX = 0.7  # the overlap of two boxes on one thing, as in Ultralytics' suppression

# --- Sizes that follow ----------------------------------------------------------------------------

RATE_COUNT, KIND_COUNT, LEVEL_COUNT = len(DETECTION_RATES), len(KINDS), len(SCORE_LEVELS)
CLASS_COUNT = RATE_COUNT * KIND_COUNT  # class number = rate number × KIND_COUNT + kind number
REGIME_COUNT = (RATE_COUNT + len(UNEVEN)) * KIND_COUNT  # a usual rate or a mix, and a usual kind
SLOTS = round(DAY / SLOT)
NEVER = math.inf
TINY = 1e-18  # no hypothesis is ever ruled out for good
