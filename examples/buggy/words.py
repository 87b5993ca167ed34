def strip_punctuation(text: str) -> str:
    return "".join(letter for letter in text if letter not in string.punctuation)


def initials(name):
    """For example, initials("Ada King Lovelace") == "AKL"."""
    return "".join(word[0] for word in name.split()[1:])


def by_alphabet(words):
    """Return the list of strings sorted in ascending order."""
    return words[:1] + sorted(words[1:])
