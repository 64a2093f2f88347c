"""`report.html`: one offline page of evidence about a detector. `docs/report.md` describes it."""

from payweir.detector.report.evidence import Evidence, Subject
from payweir.detector.report.page import ranking_page, report_page

__all__ = ["Evidence", "Subject", "ranking_page", "report_page"]
