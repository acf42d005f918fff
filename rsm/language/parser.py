"""Commands in English, parsed by rules on spaCy's tokenizer and matcher. No model is needed.

The text is cut into noun phrases, each with the preposition and the verb before it. One phrase
names the object, and the others may say where it is or what it looks like.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from rsm.errors import InputError
from rsm.language import words

EXAMPLE = 'try "go to the red mug"'
LONGEST = 2000  # characters
PLURALS = {"shelves": "shelf", "knives": "knife", "scarves": "scarf", "mice": "mouse"}
PLURALS |= {"bookshelves": "bookshelf", "cookies": "cookie", "loaves": "loaf"}
PARTICIPLE = re.compile(r"...(ed|ly)$")
ROLES: dict[str, Any] = {  # a later role overrides an earlier one
    "function": words.FILLERS + words.WISHES + words.HOLDS,
    "stop": [",", "but", "and", "then", "so", "because", "if"],
    "speaker": words.SPEAKER,
    "negation": words.NEGATIONS,
    "determiner": words.DETERMINERS,
    "locative": words.LOCATIVES,
    "action": words.ACTIONS,
    "pattern": words.PATTERNS,
    "color": words.COLORS,
    "room": words.ROOMS,
    "place": words.PLACES,
    "object": words.OBJECTS,
}
ROLE_OF = {entry: role for role, entries in ROLES.items() for entry in entries}
NOUNS = ("object", "place", "room")
CONTENT = (*NOUNS, "color", "pattern", "unknown")
# A noun's claim to be the object: on its own, and after "on", "in" or "next to".
RANKS = {"object": (6, 4), "unknown": (5, 2), "place": (3, 2), "room": (2, 1)}


@dataclass(frozen=True)
class Command:
    """What was asked. `action` is "go", "find" or "fetch"; `object_type` is the noun as typed, in
    lower case. The rest have their usual names: crimson is red, and a couch is a sofa."""

    action: str | None = None
    object_type: str | None = None
    color: str | None = None
    place: str | None = None
    room: str | None = None
    pattern: str | None = None
    other_than: str | None = None  # a colour that was turned down
    holding: str | None = None  # what is on the furniture that is asked for, such as "red apple"
    beside: str | None = None  # what the object or furniture is next to

    @property
    def landmark(self) -> "Command | None":
        """The other thing in a relation."""
        name = self.holding or self.beside
        return parse(f"the {name}") if name else None

    @property
    def kind(self) -> str | None:
        """The usual name of the object, in the singular. For "cups" it is "mug"."""
        noun = self.object_type and singular(self.object_type)
        return noun and (words.OBJECTS | words.PLACES).get(noun, noun)

    def allows(self, color: str, pattern: str) -> bool:
        """Whether an object that looks like this could be meant."""
        fits = self.color in (None, color) and self.pattern in (None, pattern)
        return fits and color != self.other_than

    @property
    def description(self) -> str:
        """Such as "striped red mug on the table in the kitchen"."""
        forms = {
            "on the {}": self.place,
            "in the {}": self.room,
            "with the {} on it": self.holding,
            "next to the {}": self.beside,
            "that is not {}": self.other_than,
        }
        clauses = [form.format(name) for form, name in forms.items() if name]
        return " ".join(filter(None, [self.pattern, self.color, self.kind or "place", *clauses]))


class Word(NamedTuple):
    role: str
    text: str  # a noun is in the singular
    typed: str = ""


@dataclass(eq=False)
class Phrase:
    """A noun phrase, and what led up to it in its clause."""

    words: list[Word] = field(default_factory=list)
    action: str | None = None
    link: str | None = None  # the preposition
    determined: bool = False
    negated: bool = False
    speaker: bool = False
    joined: bool = False  # to the phrase before it, with no verb of action or pause between
    landmarks: tuple[tuple[str, str], ...] = ()  # such as ("beside", "red apple")

    def names(self, role: str) -> list[str]:
        """The usual names of its words in this role."""
        return [ROLES[role][word.text] for word in self.words if word.role == role]

    @property
    def excluded(self) -> bool:
        about_speaker = self.speaker and self.locates and not self.names("object")
        return self.negated or about_speaker

    @property
    def locates(self) -> bool:
        return self.link in words.LOCATIVES

    @property
    def head(self) -> Word:
        """The noun, or a blank: the last of "table lamp", and never the last of "mug pronto"."""
        nouns = [word for word in self.words if word.role in (*NOUNS, "unknown")]
        objects = [word for word in nouns if word.role == "object"]
        if self.words[-1].text == "orange" and self.determined and not objects:
            return Word("object", "orange", "orange")
        if objects and nouns[-1].role == "unknown":
            return objects[-1]
        return nouns[-1] if nouns else Word("", "")


def parse(text: str) -> Command:
    """The command in a text.

    Raises `InputError`, with an example, if it names nothing to go to, or turns down something that
    a `Command` cannot rule out.
    """
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"the command is empty; {EXAMPLE}")
    if len(text) > LONGEST:
        raise InputError(f"a command has at most {LONGEST:,} characters; {EXAMPLE}")
    nothing = InputError(f"found nothing to go to in {text.strip()[:60]!r}; {EXAMPLE}")
    tagged = list(_tag(text))
    phrases = list(_phrases(tagged))
    wanted = list(_without_landmarks([phrase for phrase in phrases if not phrase.excluded]))
    target = _target(wanted, [phrase.head for phrase in phrases if phrase.excluded])
    if not (target and target.head.role):
        raise nothing
    # In "move the mug to the sofa", the sofa is not where the mug is.
    index = wanted.index(target)
    after = [phrase for phrase in wanted[index + 1 :] if phrase.link != "to"]
    command = _describe(target, wanted[:index] + after)
    negated = [phrase for phrase in phrases if phrase.negated]
    if not command.color:
        alike = [phrase for phrase in negated if phrase.head.text in ("", target.head.text)]
        command = replace(command, other_than=_first("color", alike))
    for phrase in negated:
        if not _rules_out(command, phrase):
            what = " ".join(word.typed for word in phrase.words)
            advice = 'say what you do want, as in "the mug in the study"'
            raise InputError(f"cannot rule out {what[:60]!r}: {advice}")
    actions = [words.ACTIONS[word.text] for word in tagged if word.role == "action"]
    wish = "fetch" if any(word.text in words.WISHES for word in tagged) else None
    action = target.action or (actions[-1] if actions else wish)
    bare = command == Command(object_type=command.object_type)
    if bare and not action and target.head.role == "unknown" and tagged[0].role != "determiner":
        raise nothing
    return replace(command, action=action)


def _rules_out(command: Command, phrase: Phrase) -> bool:
    """Whether nothing that fits the command can be what a phrase turns down."""
    role, noun, _ = phrase.head
    if role == "room":
        return command.room not in (None, words.ROOMS[noun])
    if role == "place" and command.place:
        return command.place != words.PLACES[noun]
    if role:
        describes = phrase.joined and role == "unknown" and not phrase.determined
        holds = phrase.joined and role != "place" and command.kind in words.PLACES
        if phrase.locates or describes or holds:
            return False  # "not by the apple", "not dirty", "the table without the apple"
        if role == "place" and command.kind not in words.PLACES:
            return False  # "the mug, and avoid the table"
        if Command(object_type=noun).kind != command.kind:
            return True  # "forget the apple"
    colors, patterns = phrase.names("color"), phrase.names("pattern")
    other_color = [x == command.other_than or command.color not in (None, x) for x in colors]
    other_pattern = [command.pattern not in (None, x) for x in patterns]
    return any(each and all(each) for each in (other_color, other_pattern))


def _without_landmarks(phrases: list[Phrase]) -> Iterator[Phrase]:
    """The phrases, but for those that become `landmarks` of the phrase that they describe."""
    subject = None
    for phrase in phrases:
        subject = subject if phrase.joined else None
        if subject and (relation := _relation(subject.head.role, phrase)):
            subject.landmarks += ((relation, _describe(phrase, []).description),)
            continue
        yield phrase
        # In "the mug on the table next to the apple", it is still the mug that is described.
        if phrase.head.role not in ("", "room") and not (subject and phrase.locates):
            subject = phrase


def _relation(subject: str, phrase: Phrase) -> str | None:
    """How a phrase relates to the noun that it follows, whose role is `subject`."""
    role = phrase.head.role
    thing = role == "object" or (role == "unknown" and phrase.determined)
    if subject == "place" and thing and phrase.link in words.HOLDING:
        return "holding"
    if phrase.link in words.BESIDE and (thing or subject == role == "place"):
        return "beside"  # "the mug by the sofa" is taken to be on it
    return "beside" if phrase.link == "with" and subject == role == "object" else None


def _target(wanted: list[Phrase], refused: list[Word]) -> Phrase | None:
    """The phrase that names the object. Of equal claims, the first wins."""
    target = max(wanted, key=_claim, default=None)
    if target and _claim(target)[0]:
        return target
    # "Not the blue mug, the red one" takes its noun from what it turns down.
    target = next((p for p in wanted if p.names("color") or p.names("pattern")), None)
    if target:
        target.words += [noun for noun in refused if noun.role == "object"][:1]
    return target


def _claim(phrase: Phrase) -> tuple[int, bool, bool]:
    if not phrase.head.role:
        return 0, False, False
    colored = bool(phrase.names("color"))
    rank = RANKS[phrase.head.role][phrase.locates]
    if phrase.head.role == "unknown" and not colored:
        if not phrase.determined:
            asked = phrase.link in ("to", "for") or phrase.action in ("find", "fetch")
            rank = RANKS["place"][0] if asked and not phrase.locates else 0
        elif not phrase.action:
            rank = RANKS["place"][1]
    return rank, phrase.action is not None, colored and not phrase.action


def _describe(target: Phrase, others: list[Phrase]) -> Command:
    head = target.head
    if head.role == "room":
        return Command(room=words.ROOMS[head.text])
    own = Phrase([word for word in target.words if word.text != head.text])
    # "The mug that is red" and "the mug with stripes" describe it in a phrase with no noun.
    looks = [own, *(p for p in others if p.head.text in ("", head.text))]
    around = [p for p in others if not (p.link == "to" and p.action == "fetch")]
    under = [p for p in around if p.link in ("on", "top of", "atop") and p.determined]
    spots = [p.head.text for p in around if p.head.role == "place"]
    spots += [p.head.text for p in under if p.head.role not in ("", "room")]
    return Command(
        object_type=head.typed,
        color=_first("color", looks),
        pattern=_first("pattern", looks),
        place=words.PLACES.get(spots[0], singular(spots[0])) if spots else None,
        room=_first("room", [own, *around]),
        **dict(reversed(target.landmarks)),  # the first of each relation counts
    )


def _first(role: str, phrases: list[Phrase]) -> str | None:
    return next((name for phrase in phrases for name in phrase.names(role)), None)


def _phrases(tagged: list[Word]) -> Iterator[Phrase]:
    phrase, located = Phrase(), False
    for role, text, typed in [*tagged, Word("stop", ".")]:
        roles = {word.role for word in phrase.words}
        if role == "unknown" and roles & {*NOUNS, "unknown"} and PARTICIPLE.search(text):
            role = "function"  # "the stapler placed on"
        if text == "can" and roles.isdisjoint(NOUNS) and (phrase.words or phrase.determined):
            role = "unknown"
        if phrase.negated and phrase.joined and text in ("mine", "yours", "here", "there"):
            role = "unknown"
        if role in CONTENT:
            phrase.words.append(Word(role, text, typed))
            continue
        if phrase.words:
            if text in ("one", "ones"):
                phrase.determined = False  # "the orange one" is no fruit
            yield phrase
            located = "place" in roles or "room" in roles
            phrase = replace(phrase, words=[], link=None, determined=False, joined=True)
        if text in words.HOLDS and phrase.joined and located:
            phrase.link = "with"  # "the table that has the apple on it"
        elif role == "stop":
            phrase = Phrase()
        elif role == "action":
            # "Don't go to the mug" turns it down, and "I don't see the mug" asks for it.
            refused = phrase.negated and words.ACTIONS[text] != "find"
            phrase = Phrase(action=words.ACTIONS[text], negated=refused)
        elif role == "negation":
            phrase.negated = True
        elif role == "speaker":
            phrase.speaker = True
        elif role == "locative" or text in ("to", "for"):
            phrase.link = text
        phrase.determined = role == "determiner" or (phrase.determined and text not in ("is", "'s"))


def singular(noun: str) -> str:
    if noun in words.OBJECTS or noun in PLURALS:
        return PLURALS.get(noun, noun)
    for plural, ending in ((r"(ss|x|ch|sh|[at]to)es$", r"\1"), (r"(..[^aeiou])ies$", r"\1y")):
        if re.search(plural, noun):
            return re.sub(plural, ending, noun)
    return re.sub(r"(.[^siu])s$", r"\1", noun)


def _tag(text: str) -> Iterator[Word]:
    from spacy.util import filter_spans

    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    plain = re.sub(r"(\b(?:any|every|all)\w*(?: \w+){0,2}) but\b(?! not)", r"\1 except", plain)
    plain = re.sub(r"[,.;:!?()–—]|\s-+\s|--+|\n", " , ", plain)
    plain = re.sub(r"[^\w,']|_|(?<!\w)'|'(?!\w)", " ", plain)
    tokenize, matcher = _spacy()
    doc = tokenize(" ".join(plain.split()))
    singles = [doc[index : index + 1] for index in range(len(doc))]
    for span in filter_spans(matcher(doc, as_spans=True) + singles):  # the longest wins
        typed, entry = span.text, span.label_ or span.text
        if entry in ROLE_OF:
            yield Word(ROLE_OF[entry], entry, typed)
        elif ROLE_OF.get(noun := singular(typed)) in NOUNS:
            yield Word(ROLE_OF[noun], noun, typed)
        else:
            content = typed.isalpha() and len(typed) > 1 and not span[0].is_stop
            yield Word("unknown" if content else "function", typed, typed)


@cache
def _spacy() -> tuple[Any, Any]:
    """A tokenizer, and a matcher for the entries that have several tokens."""
    import spacy

    nlp = spacy.blank("en")
    matcher = spacy.matcher.PhraseMatcher(nlp.vocab)
    for entry, role in ROLE_OF.items():
        forms = [entry, f"{entry}s"] if role in NOUNS and " " in entry else [entry]
        if len(nlp(entry)) > 1:
            matcher.add(entry, [nlp(form) for form in forms])
    return nlp, matcher
