"""The parser's vocabulary. A hyphen joins the words of a phrase. Other nouns are understood too."""


def _list(text: str) -> list[str]:
    return [entry.replace("-", " ") for entry in text.split()]


def _synonyms(text: str) -> dict[str, str]:
    """From "mug cup | sofa couch": each word, with the first of its group."""
    return {word: group[0] for group in map(_list, text.split("|")) for word in group}


OBJECTS = _synonyms("""
    mug cup teacup beaker tumbler | apple fruit | bottle flask thermos | bowl dish | ball football
    | book novel paperback textbook cookbook | key keyring keychain
    | phone telephone smartphone cellphone mobile iphone handset | remote remote-control
""") | {
    word: word
    for word in _list("""
    backpack bag banana basket battery blanket box brush cable camera candle cap card case charger
    clock coat comb computer controller cushion fork glass glasses glove hammer hat headphones
    jacket jar jug kettle keyboard knife lamp laptop lemon lid magazine marker mouse newspaper
    notebook opener pan pear pen pencil pillow plant plate pot purse
    scarf scissors shirt shoe sock spectacles sponge spoon sunglasses tablet teapot teddy-bear
    tomato toothbrush towel toy tray umbrella vase wallet
""")
}
PLACES = _synonyms("""
    table dining-table dinner-table tabletop | coffee-table | fridge refrigerator freezer | bed
    | counter countertop counter-top worktop | shelf bookshelf bookcase book-shelf | desk
    | sofa couch settee | tv television telly tv-stand | side-table | bedside-table | nightstand
    | armchair | bench | cabinet | chair | cupboard | drawer | dresser | floor | microwave | oven
    | sideboard | sink | stool | stove | wardrobe | windowsill
""")
ROOMS = _synonyms("""
    kitchen kitchenette | living-room livingroom lounge sitting-room front-room family-room
    | bedroom bed-room | study office | dining-room | hall hallway corridor | bathroom | attic
    | balcony | basement | cellar | garage | garden | guest-room | laundry-room | pantry
""")
COLORS = _synonyms("""
    red reddish crimson scarlet maroon ruby burgundy | blue bluish blueish navy azure cobalt
    | green greenish emerald lime olive | yellow yellowish gold golden | orange amber
    | purple purplish violet lilac lavender mauve | pink magenta | white cream | black
    | brown beige tan | grey gray silver | turquoise teal cyan
""")
PATTERNS = _synonyms("""
    striped stripy stripey stripes | spotted spotty dotted spots dots polka-dot polka-dots | plain
""")
ACTIONS = _synonyms("""
    go going goto walk walking head heading move moving navigate navigating drive driving proceed
    travel run roll come approach approaching visit reach return stand stop hurry get-to get-over
    get-near get-close get-closer getting-to take-me take-us bring-me-to get-me-to lead guide
    your-way | find finding locate locating look looking search searching seek spot show
    showing check checking where whereabouts seen see track hunt point identify lost
    misplaced is-there are-there there-is a-look a-peek missing happened-to become-of
    | fetch fetching bring bringing get getting grab grabbing take pick picking retrieve collect
    hand pass give gimme carry
""")
WISHES = _list("want need like love fancy use could-do-with have after")  # weaker than those
BESIDE = _list("by near beside next-to close-to behind front-of left-of right-of")
HOLDING = _list("with under underneath beneath below")  # after a piece of furniture
LOCATIVES = BESIDE + HOLDING
LOCATIVES += _list("on in inside at above atop upon from off top-of out-of within opposite against")
HOLDS = _list("has holds holding containing contains where")  # as in "the shelf that has the key"
DETERMINERS = _list("the a an my our your his her their that this those these some any another")
NEGATIONS = _list("not n't dont never except ignore forget skip avoid instead-of rather-than")
NEGATIONS += _list("""
    other-than never-mind no non nor neither without excluding besides apart-from aside-from
    away-from far-from outside isnt arent unless nowhere barring furthest farthest further-from
    farther-from
""")
SPEAKER = _list("i-am i'm im we-are we're i'll-be to-me")  # "I'm in the study" places no mug
# Words that look like things or descriptions, and are neither.
FILLERS = _list("""
    a-walk a-trip asap ahead away bit bother buddy chance cheers color colored colour
    coloured dear directly favor favour fast good goodness hello help hey hi house idea immediately
    kind kindly left let like location lot mate mind minute moment morning need nice ok okay pair
    piece pls plz position possible pronto quick right robot sake sec second sorry straight sure
    thank thanks thing think thx time today tonight trouble try uh um wait want way yesterday
    why-not why-don't if-you-don't if-you-wouldn't if-it's-not wouldn't
    can't cannot couldn't won't don't-forget don't-suppose don't-think leave lying sitting standing
    resting hiding hanging waiting kept stashed lives sits belongs
""")
