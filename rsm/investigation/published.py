"""The published agent: a language model chooses every command and revises the belief.

It is written from the description at github.com/tancredelg/scene-investigation-agent. The
prompts, the JSON schema, the retry and the fallbacks are ours. So is the prompts' layout: a laptop
reads a few dozen tokens a second, and DSPy's headings and reminders would take most of the time.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import dspy
from dspy.utils.exceptions import AdapterParseError

from rsm.evidence import likeliest, normalize
from rsm.investigation.episode import Observation, Step
from rsm.investigation.providers import complete
from rsm.investigation.replies import Replies

GO = "go to "
NOBODY = "nobody"
AFTER_A_FAULT = ("retry", "fallback")  # the first, and the second
TOLERANCE = 0.02  # on the sum of probabilities that were rounded to two decimals

Fields = dict[str, Any]


class ChooseNextCommand(dspy.Signature):
    """You search a kitchen for clues. Pick one of the new commands. Countertops and tables hold
    the most."""

    places: str = dspy.InputField(desc="where you can go")
    history: str = dspy.InputField(desc="your commands so far, and what you saw")
    belief: str = dspy.InputField(desc="the likeliest inhabitant, and their probability")
    new_commands: str = dspy.InputField(desc="not in the history: those here, or else walks")
    correction: str = dspy.InputField(desc="what was wrong with your last reply, if anything")
    command: str = dspy.OutputField(desc="...")


class UpdateBeliefs(dspy.Signature):
    """Who lives in this kitchen? Half of the clues are ordinary: any kitchen could have them, and
    the suspect is nobody. Otherwise name the suspect whom the clue clearly points to. Nobody leaves
    the belief unchanged. A suspect rises to 0.61, or from 0.61 to 0.91."""

    belief: str = dspy.InputField(desc="the probability of each inhabitant before the clue")
    clue: str = dspy.InputField()
    correction: str = dspy.InputField(desc="what was wrong with your last reply, if anything")
    suspect: str = dspy.OutputField(desc="an inhabitant or nobody", default=NOBODY)
    probabilities: dict[str, float] = dspy.OutputField(desc="of each inhabitant, summing to 1")


def _in_words(belief: dict[str, float]) -> str:
    return ", ".join(f"{profile} {p:.2f}" for profile, p in belief.items())


# Without examples a small model names the right inhabitant, and then copies its old belief.
# They are about other people than those of any clue set here, so they teach no labels.
EVEN = {"Baker": 0.25, "Nurse": 0.25, "Pilot": 0.25, "Sailor": 0.25}
PILOT = {"Baker": 0.13, "Nurse": 0.13, "Pilot": 0.61, "Sailor": 0.13}
EXAMPLES: list[Fields] = [
    {
        "belief": _in_words(EVEN),
        "clue": "You examine the jar 1. It is half full, and the lid is a little sticky.",
        "correction": "",
        "reasoning": "Ordinary: a sticky lid.",
        "suspect": NOBODY,
        "probabilities": EVEN,
    },
    {
        "belief": _in_words(EVEN),
        "clue": "You examine the tin 1. A flight plan is folded inside.",
        "correction": "",
        "reasoning": "Unusual: a flight plan, so flying. That fits Pilot.",
        "suspect": "Pilot",
        "probabilities": PILOT,
    },
    {
        "belief": _in_words(PILOT),
        "clue": "You examine the pear 2. It is ripe, and would go well in a tart.",
        "correction": "",
        "reasoning": "Ordinary: everyone has fruit.",
        "suspect": NOBODY,
        "probabilities": PILOT,
    },
    {
        "belief": "Baker 0.13, Nurse 0.61, Pilot 0.13, Sailor 0.13",
        "clue": "You examine the flask 1. It goes to the ward for every night shift.",
        "correction": "",
        "reasoning": "Unusual: a ward, so medicine. That fits Nurse.",
        "suspect": "Nurse",
        "probabilities": {"Baker": 0.03, "Nurse": 0.91, "Pilot": 0.03, "Sailor": 0.03},
    },
]


class PublishedAgent:
    """Two DSPy signatures, which make every choice. The last three arguments are `Study`'s."""

    def __init__(
        self,
        model: dspy.LM,
        profiles: Sequence[str],
        history: int | None,
        reasoning: int,
        replies: Replies | None = None,
    ) -> None:
        self.belief = normalize(dict.fromkeys(profiles, 1.0))
        self._model, self._replies = model, replies
        self._history, self._reasoning = history, reasoning
        self._places: dict[str, None] = {}
        self._past: list[tuple[str, str]] = []  # each command, and its reply

    def choose(self, observation: Observation) -> Step | None:
        commands = observation.commands
        if not commands:
            return None
        shown = self._past[-self._history :] if self._history else self._past
        # Places are listed once, before the history, so that a server need not read them again.
        self._places |= {c.removeprefix(GO): None for c in commands if c.startswith(GO)}
        new = [c for c in commands if c not in dict(shown)]
        here = [c for c in new if not c.startswith(GO)]
        inputs = {
            "places": ", ".join(self._places),
            "history": "".join(f"\n> {command}\n{reply}" for command, reply in shown) or "none yet",
            "belief": "{} {:.2f}".format(*likeliest(self.belief)),
            "new_commands": ", ".join(here or new) or "none",
        }
        schema = {"command": {"type": "string", "enum": list(commands)}}

        def objection(command: str) -> str:
            return "" if command in commands else f"{command!r} is not admissible"

        step = Step("")
        command = self._ask(step, ChooseNextCommand, inputs, schema, objection)
        tried = [past for past, _ in self._past]
        step.command = command if command in commands else min(commands, key=tried.count)
        return step

    def update(self, step: Step, observation: Observation) -> None:
        self._past.append((step.command, observation.clue or observation.text))
        if observation.clue is None:
            return
        number = {"type": "number", "minimum": 0, "maximum": 1}
        schema = {
            "suspect": {"type": "string", "enum": [*self.belief, NOBODY]},
            "probabilities": _object(dict.fromkeys(self.belief, number)),
        }
        inputs = {"belief": _in_words(self.belief), "clue": observation.text}
        stated = self._ask(step, UpdateBeliefs, inputs, schema, self._objection)
        if stated and self._can_rescale(stated):
            self.belief = normalize({profile: stated[profile] for profile in self.belief})

    def _can_rescale(self, stated: dict[str, float]) -> bool:
        values = stated.values()
        whole = stated.keys() == self.belief.keys()
        return whole and min(values) >= 0 and 0 < sum(values) < math.inf

    def _objection(self, stated: dict[str, float]) -> str:
        if not self._can_rescale(stated):
            return f"give each of {', '.join(self.belief)} a probability, summing to 1"
        total = sum(stated.values())
        close = round(abs(total - 1), 6) <= TOLERANCE
        return "" if close else f"the probabilities sum to {total:.2f}, not 1"

    def _ask(
        self, step: Step, task: Any, inputs: Fields, schema: Fields, objection: Callable[[Any], str]
    ) -> Any:
        """The model's last field for a signature. After the retry it may be wrong, or `None`."""
        answer, correction = None, ""
        for remedy in AFTER_A_FAULT:
            try:
                reply = self._reply(task, inputs | {"correction": correction}, schema)
            except AdapterParseError:
                correction = "the reply was not the JSON object that was asked for"
            else:
                step.reasoning += filter(None, [reply.get("reasoning")])
                answer = reply[list(schema)[-1]]
                correction = objection(answer)
            if not correction:
                break
            step.faults.append(f"{remedy}: {correction}")
        return answer

    def _reply(self, task: Any, inputs: Fields, schema: Fields) -> Fields:
        """The output fields, from a recorded reply or else from the model."""
        signature = task
        if self._reasoning:
            signature = _with_reasoning(task)
            limit: Fields = {"maxLength": self._reasoning}
            if "gemini" in self._model.model.lower():  # its schemas have no such keyword
                limit = {"description": f"At most {self._reasoning} characters."}
            schema = {"reasoning": {"type": "string"} | limit} | schema
        named = {"name": task.__name__, "strict": True, "schema": _object(schema)}
        form = {"type": "json_schema", "json_schema": named}
        outputs = signature.output_fields
        wanted = ", ".join(f'"{x}": {outputs[x].json_schema_extra["desc"]}' for x in outputs)
        system = f"{' '.join(task.instructions.split())}\nReply in one line of JSON: {{{wanted}}}"
        examples = EXAMPLES if task is UpdateBeliefs else []
        turns = []
        for example in examples:
            answer = {name: example[name] for name in outputs}
            turns += [_question(task, example), json.dumps(answer)]
        question = _question(task, inputs)
        ask = partial(complete, self._model, system, [*turns, question], form)
        request = [self._model.model, system, examples, question, form]
        text = self._replies.answer(request, ask) if self._replies else ask()
        return dspy.JSONAdapter().parse(signature, text)


def _question(task: Any, inputs: Fields) -> str:
    given = [name for name in task.input_fields if inputs[name]]
    return "\n".join(f"{name.replace('_', ' ').capitalize()}: {inputs[name]}" for name in given)


@cache  # making one takes longer than replaying a reply
def _with_reasoning(task: Any) -> Any:
    return task.prepend("reasoning", dspy.OutputField(desc="a few words"), str)


def _object(properties: Fields) -> Fields:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed
