"""JUnit XML, with a test case for each function. What did not run is skipped, never passed."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..records import FunctionReport, Report, Verdict
from . import View, wording
from .escaping import one_line, printable


def render(report: Report, view: View) -> str:
    suite = Element("testsuite", name="verifybot", time=f"{report.seconds:.3f}")
    suite.extend([_case(function, report) for function in report.functions])
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for attribute, path in counted.items():
        suite.set(attribute, str(len(suite.findall(path))))
    if report.notices:
        lines = [f"{wording.place_of(notice)} {notice.message}".strip() for notice in report.notices]
        SubElement(suite, "system-out").text = printable("\n".join(lines))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    # ASCII with character references is valid UTF-8 on every console.
    body: bytes = tostring(root, encoding="us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + body.decode()


def _case(function: FunctionReport, report: Report) -> Element:
    case = Element("testcase", classname=one_line(function.path), name=one_line(function.qualname))
    findings = wording.open_findings(function)
    accounts = printable("\n\n".join(f"{wording.account(f)}\n\n{f.reproduce}" for f in findings))
    if function.verdict is Verdict.FAILED and report.blocks:
        message = one_line(wording.message_of(findings[0])) if findings else "failed"
        SubElement(case, "failure", message=message).text = accounts
    elif function.verdict in {Verdict.UNVERIFIED, Verdict.SKIPPED}:
        blocks = function.verdict is Verdict.UNVERIFIED and report.fail_on == "unverified"
        SubElement(case, "error" if blocks else "skipped", message=one_line(function.reason or "", 1000))
    elif findings:
        SubElement(case, "system-out").text = accounts
    return case
