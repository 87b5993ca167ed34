"""The little markup that posts allow: **bold**, @mentions and paragraphs."""

import re

from django.urls import reverse
from django.utils.html import escape, linebreaks
from django.utils.safestring import mark_safe

BOLD = re.compile(r"\*\*(.+?)\*\*")
MENTION = re.compile(r"(?<![\w/])@(\w+)")


def mentions(text):
    return set(MENTION.findall(text))


def link_member(match):
    return f'<a href="{reverse("member", args=[match[1]])}">{match[0]}</a>'


def render(text):
    html = escape(text)
    html = BOLD.sub(r"<strong>\1</strong>", html)
    html = MENTION.sub(link_member, html)
    return mark_safe(linebreaks(html))


def excerpt(text, length=80):
    """Plain text on one line, cut between words."""
    plain = " ".join(BOLD.sub(r"\1", text).split())
    if len(plain) <= length:
        return plain
    return plain[:length].rsplit(" ", 1)[0] + "…"
