"""Importing: reads an uploaded archive as a folder of files, and merges that folder into a drive.

Start at `folder.py`, which cleans up an archive's members, and then read `merge_folder.py`.
"""
