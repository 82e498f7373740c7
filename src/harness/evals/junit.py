"""Results as JUnit XML, for a CI's test view."""

import re
from xml.etree import ElementTree

from harness.evals.scoring import Score

_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def render(score: Score) -> str:
    errors = sum(bool(each.failure.error) for each in score.failures)
    counts = {"tests": len(score.results), "failures": len(score.failures) - errors, "errors": errors}
    top = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(top, "testsuite", {key: str(n) for key, n in counts.items()}, name="evals")
    for each in score.results:
        case, seconds = each.case, f"{sum(attempt.seconds for attempt in each.attempts):.3f}"
        test = ElementTree.SubElement(
            suite, "testcase", name=case.id, classname=f"evals.{case.type}", file=case.path, time=seconds
        )
        if not each.passed:
            tag = "error" if each.failure.error else "failure"
            ElementTree.SubElement(test, tag, message=each.problem).text = each.failure.answer
    text = re.sub(_NOT_XML, "\ufffd", ElementTree.tostring(top, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
