"""Reports made by hand, for the tests of what renders and publishes them."""

from verifybot_hook.records import (
    Finding,
    FunctionReport,
    InterfaceChange,
    Notice,
    PropertyResult,
    Report,
    Usage,
    Verdict,
)

HOSTILE = (
    "x\n::error::forged\n  ::add-mask::y ##[error]z \x1b[2J\x00\r\u202e\ud800 <img src=x> </details> "
    "@octocat #12 [a](https://example.com) www.example.com ``` ` | \\| **b** _i_ $x$ &amp; %0A ]]>\n# Title"
)


def finding(**fields):
    return Finding(
        **{
            "id": "a41f09c2d7e3",
            "kind": "return-type",
            "blocking": True,
            "call": "shipping_cost(Zone.WORLD, 0)",
            "reproduce": "from shop.pricing import *\nassert shipping_cost(Zone.WORLD, 0) is not None\n",
            "message": "Returns None, but its signature promises Decimal. It did not before this commit.",
            "before": "Decimal('19.00')",
            "now": "None",
        }
        | fields
    )


def function(qualname, verdict, line=1, path="shop/pricing.py", **fields):
    return FunctionReport(path=path, qualname=qualname, line=line, verdict=Verdict(verdict), **fields)


CHANGE = finding(kind="changed-result", blocking=False, call="bulk_percent(50)", before="10", now="5")
HELD = (PropertyResult(name="returns int", held=True, inputs=212),)
FAILED = function("shipping_cost", "failed", 41, findings=(finding(),))
CHANGED = function("bulk_percent", "review", 12, findings=(CHANGE,))
NOT_RUN = function("fetch_stock", "unverified", 8, "shop/gateway.py", reason="it opens a network connection")
PASSED = function("tax", "passed", 60, properties=HELD, changed_lines=4, changed_lines_run=3)
CACHED = function("total", "passed", 70, cached=True)
MIXED = Report(functions=(PASSED, CHANGED, FAILED, NOT_RUN, CACHED), seconds=1.42)


def many(count, verdict="failed", **fields):
    findings = (finding(blocking=verdict == "failed", **fields),)
    return Report(functions=tuple(function(f"f{i}", verdict, i + 1, findings=findings) for i in range(count)))


def saying(text):
    """A report with `text` in every field that code, a file name or a model can reach."""
    words = dict.fromkeys(("call", "reproduce", "message", "before", "now", "note", "way_in"), text)
    held = (PropertyResult(name=text, held=True, inputs=1),)
    advice = (finding(blocking=False, **words), finding(blocking=False, kind="changed-result", **words))
    return Report(
        functions=(
            function(text, "failed", path=text, findings=(finding(**words), finding(accepted=True, **words))),
            function(text, "review", path=text, findings=advice, properties=held, notes=(text,)),
            function(text, "unverified", path=text, reason=text),
            function(text, "skipped", path=text, reason=text),
        ),
        notices=(Notice(message=text), Notice(message=text, path=text, line=3)),
        interface=(
            InterfaceChange(kind="route", name=text, now=text),
            InterfaceChange(kind="column", name=text, before=text, now=text),
            InterfaceChange(kind="option", name=text, before=text),
        ),
        usage=(Usage(phase="test", model=text, requests=1, tokens=5),),
    )
