import json
import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import jsonschema
import pytest
import xmlschema
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sample_reports import FAILED, HOSTILE, MIXED, finding, many, saying

from verifybot_hook.records import Report
from verifybot_hook.reports import View, markdown, render
from verifybot_hook.reports.json import parse
from verifybot_hook.settings import FORMATS

AWKWARD = [*"`|\\<>&@#[]()*_~$!-+=:1. \n\r\t\x1b%x", "```", "::", "##[", "://", "www.", "<b>", "a.com"]
awkward_text = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=8).map("".join) | st.text(min_size=1)
seeded = settings(max_examples=120, derandomize=True, database=None, deadline=None)
VIEW = View(properties=True)


def as_html(text):
    """As GitHub's own parser sees it, with raw HTML let through."""
    return cmarkgfm.github_flavored_markdown_to_html(text, options=cmarkgfm.Options.CMARK_OPT_UNSAFE)


def structure(text):
    return re.findall(r"<(?!/?code\b)[^>]*>", as_html(text))


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_lets_text_become_a_command_or_a_control_code(name):
    output = render(saying(HOSTILE), name, VIEW)
    commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    assert all(re.match(r"::(error|warning|notice) file=[^:,]+,line=\d+,title=[^:,]+::", c) for c in commands)
    assert len(commands) == (5 if name == "github" else 0)
    assert "##[" not in output
    assert output.replace("\n", "").isprintable()


@seeded
@given(awkward_text)
@example(HOSTILE)
def test_text_never_changes_the_structure_of_markdown(text):
    text = f"{text}x"  # Blank text makes an empty paragraph, which harms nothing.
    page = render(saying(text), "markdown", VIEW)
    assert structure(page) == structure(render(saying("x"), "markdown", VIEW))
    outside_code = re.sub(r"<code.*?</code>", "", as_html(page), flags=re.DOTALL)
    assert not re.search(r"@\w|#\d", outside_code)


@seeded
@given(awkward_text)
@example(HOSTILE)
def test_json_round_trips_and_junit_stays_xml(text):
    report = saying(text)
    assert parse(render(report, "json", VIEW), "it") == report
    assert len(ElementTree.fromstring(render(report, "junit", VIEW)).findall("*/testcase")) == 4


@pytest.mark.parametrize("limit", [5_000, 65_000, markdown.SUMMARY_BYTES])
def test_markdown_is_cut_between_items_with_a_note(limit):
    flood = many(1500, message="é" * 400, reproduce="#" * 900)
    page = markdown.fitted(replace(flood, functions=flood.functions + MIXED.functions), View(), limit)
    assert len(page.encode()) <= limit
    assert page.count("<details>") == page.count("</details>")
    assert "bulk_percent(50)" in page
    assert as_html(page).rstrip().endswith("The JSON report has them all.</em></p>")


def test_annotations_point_at_the_finding_and_keep_to_the_limits():
    at_line = Report(functions=(replace(FAILED, findings=(finding(line=44),)),))
    assert render(at_line, "github", View()).startswith("::error file=shop/pricing.py,line=44,")
    output = render(many(30, message="😀" * 5000), "github", View())
    commands = [line for line in output.splitlines() if line.startswith("::")]
    assert len(commands) == 10 and "21 more" in commands[-1]
    message = commands[0].split("::", 2)[2]
    assert len(message.encode("utf-16-le")) <= 2 * 4096 and message.endswith("(truncated)")


def test_what_does_not_block_is_no_error():
    report = replace(MIXED, fail_on="never")
    assert "::error" not in render(report, "github", View())
    assert 'failures="0"' in render(report, "junit", View())


def test_sarif_has_levels_and_places_and_is_truncated_with_a_note():
    (run,) = json.loads(render(MIXED, "sarif", View()))["runs"]
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [
        ("return-type", "error"),
        ("changed-result", "warning"),
        ("unverified", "note"),
    ]
    assert run["results"][0]["locations"][0]["physicalLocation"]["region"] == {"startLine": 41}
    (run,) = json.loads(render(many(5002), "sarif", View()))["runs"]
    assert len(run["results"]) == 5000
    assert "2 results were left out" in json.dumps(run["invocations"])


def test_a_sarif_alert_keeps_its_fingerprint_when_its_function_is_edited_or_moved():
    def fingerprints(report):
        results = json.loads(render(report, "sarif", View()))["runs"][0]["results"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]

    edited = [
        replace(
            function, line=99, findings=tuple(replace(f, id="0" * 12, line=100) for f in function.findings)
        )
        for function in MIXED.functions
    ]
    assert fingerprints(replace(MIXED, functions=tuple(edited))) == fingerprints(MIXED)
    assert len(set(fingerprints(replace(MIXED, functions=MIXED.functions * 2)))) == 6


def test_junit_never_passes_what_did_not_run():
    def counts(report):
        suite = ElementTree.fromstring(render(report, "junit", View()))[0]
        return [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")]

    assert counts(MIXED) == [5, 1, 0, 1]
    assert counts(replace(MIXED, fail_on="unverified")) == [5, 1, 1, 0]


@pytest.mark.tools
@pytest.mark.skipif("TEST_SCHEMAS" not in os.environ, reason=".ci/run fetches the schemas")
@pytest.mark.parametrize("report", [MIXED, Report(), saying(HOSTILE)], ids=["mixed", "empty", "hostile"])
def test_sarif_and_junit_fit_their_schemas(report):
    schemas = Path(os.environ["TEST_SCHEMAS"])
    sarif = json.loads((schemas / "sarif.json").read_text("utf-8"))
    jsonschema.validate(json.loads(render(report, "sarif", View())), sarif)
    xmlschema.validate(render(report, "junit", View()), xmlschema.XMLSchema(schemas / "junit.xsd"))
