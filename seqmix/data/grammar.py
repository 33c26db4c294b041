"""A generated German-English corpus, for the demo and the tests. No person wrote its sentences.

As in real data, a source has several right translations, of which each pair shows one: there are
synonyms, two present tenses, and two places for an adverb of time. The German has gender, case and
the verb in second place, so word order differs between the sides.
"""

import random
from collections.abc import Iterable
from pathlib import Path

# German: English choices. A noun's gender indexes the endings below.
_MASCULINE, _FEMININE, _NEUTER = range(3)
_BEINGS = {
    ("mann", _MASCULINE): "man|guy|gentleman",
    ("hund", _MASCULINE): "dog|hound",
    ("lehrer", _MASCULINE): "teacher|school teacher|tutor",
    ("arzt", _MASCULINE): "doctor|physician|medical doctor",
    ("koch", _MASCULINE): "cook|chef",
    ("frau", _FEMININE): "woman|lady",
    ("katze", _FEMININE): "cat|house cat",
    ("polizistin", _FEMININE): "policewoman|police officer|female police officer",
    ("verkäuferin", _FEMININE): "saleswoman|shop assistant|sales assistant",
    ("kind", _NEUTER): "child|kid|youngster",
    ("mädchen", _NEUTER): "girl|young girl",
    ("pferd", _NEUTER): "horse",
}
_THINGS = {
    ("ball", _MASCULINE): "ball",
    ("koffer", _MASCULINE): "suitcase|piece of luggage|case",
    ("hut", _MASCULINE): "hat",
    ("tasche", _FEMININE): "bag|handbag",
    ("flasche", _FEMININE): "bottle",
    ("zeitung", _FEMININE): "newspaper|paper",
    ("buch", _NEUTER): "book",
    ("fahrrad", _NEUTER): "bicycle|bike|push bike",
    ("handy", _NEUTER): "phone|mobile phone|cell phone",
}
_ADJECTIVES = {
    "klein": "small|little|tiny",
    "groß": "big|large|huge",
    "alt": "old|aged",
    "schön": "beautiful|pretty|good looking",
    "seltsam": "strange|odd|strange looking",
    "schmutzig": "dirty|filthy",
}
_INTRANSITIVE = {
    "läuft": "runs|is running|is jogging",
    "schläft": "sleeps|is sleeping|is asleep|is taking a nap",
    "wartet": "waits|is waiting",
    "spielt": "plays|is playing",
    "spaziert": "walks|strolls|is walking|is taking a walk",
}
_TRANSITIVE = {
    "sieht": "sees|can see|spots",
    "sucht": "seeks|looks for|is looking for|is searching for",
    "trägt": "carries|is carrying",
    "findet": "finds|comes across|discovers",
    "betrachtet": "looks at|is looking at|examines",
}
_PLACES = {
    "im park": "in the park|at the park",
    "am strand": "on the beach|at the beach|by the sea",
    "auf der straße": "in the street|on the street|on the road",
    "vor dem haus": "in front of the house|outside the house",
    "neben dem fluss": "next to the river|beside the river|by the river",
    "im wald": "in the forest|in the woods",
}
_TIMES = {
    "heute": "today",
    "jetzt": "now|right now|at the moment",
    "morgens": "in the morning|in the mornings|every morning",
    "manchmal": "sometimes|now and then|from time to time",
}
# (is definite, is an object): the article and the adjective's ending, for each gender.
_DECLENSION = {
    (True, False): (("der", "e"), ("die", "e"), ("das", "e")),
    (True, True): (("den", "en"), ("die", "e"), ("das", "e")),
    (False, False): (("ein", "er"), ("eine", "e"), ("ein", "es")),
    (False, True): (("einen", "en"), ("eine", "e"), ("ein", "es")),
}

Phrase = tuple[str, str]  # German, English


def generate(count: int, seed: int = 0) -> list[Phrase]:
    """`count` sentence pairs, lower-cased and tokenised. No two have the same source."""
    rng = random.Random(seed)
    pairs: dict[str, str] = {}
    while len(pairs) < count:
        pairs.setdefault(*_sentence(rng))
    return list(pairs.items())


def write_corpus(folder: Path, **sizes: int) -> dict[str, dict[str, str]]:
    """Write disjoint splits, such as `train=900, valid=100`. Returns a config's `data` section."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs, section = generate(sum(sizes.values())), {}
    for split, size in sizes.items():
        paths = {"source": folder / f"{split}.de", "target": folder / f"{split}.en"}
        for path, lines in zip(paths.values(), zip(*pairs[:size], strict=True), strict=True):
            path.write_text("\n".join(lines) + "\n", "utf-8")
        pairs, section[split] = pairs[size:], {side: str(path) for side, path in paths.items()}
    return section


def _pick(rng: random.Random, lexicon: dict, chance: float = 1.0) -> tuple:
    german, choices = rng.choice(list(lexicon.items()))
    return (german, rng.choice(choices.split("|"))) if rng.random() < chance else ("", "")


def _noun_phrase(rng: random.Random, nouns: dict, is_object: bool) -> Phrase:
    (noun, gender), english = _pick(rng, nouns)
    is_definite = rng.random() < 0.5
    article, ending = _DECLENSION[is_definite, is_object][gender]
    adjective, quality = _pick(rng, _ADJECTIVES, chance=0.5)
    english = f"{quality} {english}".strip()
    determiner = "the" if is_definite else "an" if english[0] in "aeiou" else "a"
    return f"{article} {adjective and adjective + ending} {noun}", f"{determiner} {english}"


def _sentence(rng: random.Random) -> Phrase:
    subject = _noun_phrase(rng, _BEINGS, is_object=False)
    if rng.random() < 0.7:
        verb, thing = _pick(rng, _TRANSITIVE), _noun_phrase(rng, _THINGS | _BEINGS, is_object=True)
    else:
        verb, thing = _pick(rng, _INTRANSITIVE), ("", "")
    place, time = _pick(rng, _PLACES, chance=0.7), _pick(rng, _TIMES, chance=0.5)
    german = (time, verb, subject) if time[0] and rng.random() < 0.5 else (subject, verb, time)
    clause = (subject, verb, thing, place)
    english = (time, *clause) if rng.random() < 0.5 else (*clause, time)
    return _text(part[0] for part in (*german, thing, place)), _text(part[1] for part in english)


def _text(parts: Iterable[str]) -> str:
    return " ".join([*" ".join(parts).split(), "."])
