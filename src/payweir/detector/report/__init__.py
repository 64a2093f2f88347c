"""`report.html`: one offline page of evidence about a detector. `docs/report.md` describes it."""

from payweir.detector.report.evidence import Evidence
from payweir.detector.report.page import report_page

__all__ = ["Evidence", "report_page"]
