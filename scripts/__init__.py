"""Tools for working on memrepo: the demo, benchmarks, scoring, fault runs, fuzzing and screenshots.

Start at `launch.py`, with which they and the tests start a server.
"""
