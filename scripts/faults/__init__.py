"""The fault harness: saves, forgets and reads on a cluster while its parts fail, and checks the answers.

Start at `running.py`. `nemesis.py` causes the faults, and `checker.py` judges the history.
"""
