"""The note format, and everything that is done to notes: parse, change, diff, merge, import and erase.

Nothing here does I/O. The folders are layers, and each imports only from those listed before it:

    text       decoding, words, and the diff of two sequences
    markdown   one note: parse it and edit it without losing a byte
    files      a drive's files at one revision: paths, entries, links
    projects   which notes belong to which project
    context    what a session is given in its prompt
    diff       what became of each entry between two revisions
    merge      the three-way merge of two revisions
    save       applying a writer's changes or a dream's steps, and checking the result
    imports    reading a zip or a folder, and merging it into a drive
    erasure    finding and removing erased text

Start at `save/apply.py`, and then read `merge/three_way.py`.
"""
