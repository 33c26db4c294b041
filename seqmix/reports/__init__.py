"""From run folders to tables and a page. It needs neither the data nor JAX."""

from seqmix.reports.report import Report, read_report

__all__ = ["Report", "read_report"]
