"""Reads what a docstring says about a parameter: its type and its limits."""

from __future__ import annotations

import re

from .shapes import ANY, Shape

NUMBER: Shape = {"type": "union", "options": [{"type": "int"}, {"type": "float"}]}
NOUNS: dict[str, Shape] = {
    r"int(?:eger)?s?|whole numbers?": {"type": "int"},
    r"floats?|floating[- ]point numbers?": {"type": "float"},
    r"numbers?(?! of)|numerics?": NUMBER,
    r"str(?:ing)?s?|words?|sentences?": {"type": "str"},
    r"bytes": {"type": "bytes"},
    r"bool(?:ean)?s?": {"type": "bool"},
    r"dict(?:ionary)?|mapping": {"type": "dict", "key": ANY, "value": ANY},
}
NOUN = "|".join(NOUNS)
SIGNS = {
    "positive": {"above": 0},
    "non-negative": {"min": 0},
    "nonnegative": {"min": 0},
    "negative": {"below": 0},
}
SIGN = "|".join(SIGNS)
PHRASE = (
    rf"(?P<filled>non-?empty )?(?:(?P<many>list|array|sequence|iterable)\b(?: of |\[)?)?"
    rf"(?:(?P<sign>{SIGN}) )?(?P<noun>(?:{NOUN})\b)?"
)
SPEAKS_OF_LIMITS = r"positive|negative|[<>]=|[≤≥]|(?:between|from) -?\d|at least|empty"
FIGURE = r"(-?\d+(?:\.\d+)?)(?![\d^*e])"


def documented(docstring: str, name: str, alone: bool) -> Shape | None:
    """The type that the text gives this parameter. `alone`: the function requires no other."""
    word = rf"[`*'\"]*\b{re.escape(name)}\b[`*'\"]*"
    text = re.split(r">>>|\bExamples?\b", docstring)[0]
    says_of_what = re.search(rf"\b(?:{NOUN}|by|of \w+s)\b", text)
    if alone and not says_of_what and re.search(r"\bsort(?:s|ed)?\b", text, re.IGNORECASE):
        return {"type": "list", "item": {"type": "object"}}
    places = [
        rf":type {word}:\s*{PHRASE}",
        rf":param {PHRASE} {word}:",
        rf"^\s*{word}\s*(?:\(| : ){PHRASE}",
        rf"\b(?:an?|the|given) {PHRASE},? {word}",
        rf"{word}(?: is| must be| should be|:) an? {PHRASE}",
    ]
    if alone:
        places += [
            rf"\b(?:given|takes|accepts|in|from|of|sorts?|reverses?) (?:an?|the(?: given| input)?) {PHRASE}"
        ]
    if alone and re.search(r"\b(?:sorted|reversed)\b", text):
        places += [rf"^\s*returns? the {PHRASE}"]
    for place in places:
        for found in re.finditer(place, text, re.IGNORECASE | re.MULTILINE):
            if shape := _shape(found):
                return shape
    if re.search(rf"\babsolute value of (?:{word}|an? number)", text, re.IGNORECASE):
        return NUMBER
    return None


def _shape(found: re.Match[str]) -> Shape | None:
    noun = found["noun"] or ""
    shape = next((shape for nouns, shape in NOUNS.items() if re.fullmatch(nouns, noun.lower())), None)
    if shape and found["sign"]:
        shape = limit(shape, SIGNS[found["sign"].lower()])
    if found["many"]:
        shape = {"type": "list", "item": shape or ANY}
    return shape | {"shortest": 1} if shape and found["filled"] else shape


def limits(docstring: str, name: str, alone: bool) -> Shape:
    if not re.search(SPEAKS_OF_LIMITS, docstring):  # Compiling the patterns below for each name is slow.
        return {}
    word = rf"[`*'\"]*\b{re.escape(name)}\b[`*'\"]*"
    about = rf"{word}[^.;\n]{{0,50}}?"
    found: Shape = {}
    for sign in reversed(SIGNS):
        if re.search(
            rf"{about}(?<![-\w])(?<!not be )(?<!if ){sign}\b|(?<![-\w]){sign} (?:\w+ )?{word}", docstring
        ):
            found = {} if sign == "negative" else dict(SIGNS[sign])
    if re.search(rf"{about}not be negative", docstring):
        found["min"] = 0
    if span := (
        re.search(rf"{FIGURE}\s*(?:<=|≤)\s*{word}\s*(?:<=|≤)\s*{FIGURE}", docstring)
        or re.search(rf"{about}(?:between|from) {FIGURE} (?:and|to) {FIGURE}", docstring)
    ):
        found |= {"min": float(span[1]), "max": float(span[2])}
    elif least := re.search(rf"{word}\s*(?:>=|≥|(?:must be |is )at least)\s*{FIGURE}", docstring):
        found["min"] = float(least[1])
    filled = r"non-?empty|not be empty|at least (?:one|two|2 )"
    if re.search(filled if alone else rf"{about}(?:{filled})|(?:{filled}) (?:\w+ ){{0,3}}{word}", docstring):
        found["shortest"] = 2 if re.search("at least (?:two|2)", docstring) else 1
    return found


def states_a_condition(docstring: str, name: str) -> bool:
    """Whether a sentence says what the parameter is like. "n is the size" only says what it is for."""
    subject = rf"(?:^|[.;]\s+|\n\s*\n\s*)(?:the )?[`*]*{re.escape(name)}[`*]*"
    verb = r"must|should|ha(?:s|ve) to|needs? to|(?:is|are)(?! (?:the|an?|used|passed|called|given)\b)"
    is_named = name.lower() in docstring.lower()
    return is_named and re.search(rf"{subject} (?:{verb}) ", docstring.strip(), re.IGNORECASE) is not None


def limit(shape: Shape, bounds: Shape) -> Shape:
    if shape["type"] == "union":
        return shape | {"options": [limit(option, bounds) for option in shape["options"]]}
    return bounds | shape
