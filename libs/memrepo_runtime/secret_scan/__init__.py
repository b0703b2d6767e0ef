"""Finds and masks credentials in text, with no I/O. Start at `scanner.py`; new formats go in `patterns.py`."""

from memrepo_runtime.secret_scan.scanner import SecretScanner

__all__ = ["SecretScanner"]
