"""Reading and checking request data."""

from datetime import date

from flask import request

from .errors import Refused


def body():
    data = request.get_json(silent=True)
    return data if isinstance(data, dict) else {}


def text(data, name):
    value = data.get(name)
    if not isinstance(value, str) or not value.strip():
        raise Refused(f"{name} is required.")
    return value.strip()


def whole_number(data, name, minimum=0):
    value = data.get(name)
    if type(value) is not int or not minimum <= value < 2**31:
        raise Refused(f"{name} must be a whole number, at least {minimum}.")
    return value


def day(data, name):
    try:
        return date.fromisoformat(text(data, name))
    except ValueError:
        raise Refused(f"{name} must look like 2025-03-31.") from None


def period(data):
    first, last = day(data, "first"), day(data, "last")
    if last < first:
        raise Refused("The last day is before the first.")
    return first, last
