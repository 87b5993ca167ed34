"""UK mobile numbers."""


def normalise(number):
    """Return a UK mobile number as +447xxxxxxxxx, or raise ValueError."""
    digits = "".join(char for char in number if char not in " -()")
    if digits.startswith("+44"):
        digits = digits[3:]
    elif digits.startswith("0044"):
        digits = digits[4:]
    elif digits.startswith("0"):
        digits = digits[1:]
    if len(digits) != 10 or digits[0] != "7" or not (digits.isascii() and digits.isdigit()):
        raise ValueError("Enter a UK mobile number.")
    return "+44" + digits
