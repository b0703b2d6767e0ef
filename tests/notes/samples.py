"""Notes of the kinds that people and agents really write, each with the entries that it holds."""

SAMPLES = {
    "template": (
        "# Long-term notes\n\n_Keep this short._\n\n| Topic | Note |\n|---|---|\n| | |\n\n## Facts\n\n- \n\n## Limits\n\n- \n",
        [],
    ),
    "front matter": (
        "---\nname: review-style\ntags:\n- review\n- git\n---\n\nReviews are short.\n\nStyle:\n- One concern per comment\n"
        "- **No** praise\n\n**Why:** see [[review-history]].\n",
        ["One concern per comment", "**No** praise"],
    ),
    "links only": (
        "- [Builds](builds.md) — run `make all` first\n- [Ports](ports.md) — 8080 is taken\n",
        ["[Builds](builds.md) — run `make all` first", "[Ports](ports.md) — 8080 is taken"],
    ),
    "no final newline": ("# Memory\n\n* Tabs in Go\n+ Spaces in Python", ["Tabs in Go", "Spaces in Python"]),
    "numbered and nested": (
        "# Setup\n\n1. **Database**\n   - Port 5433\n\n   Wrapped text\n2. Cache\n  - Port 6380\n",
        ["**Database**", "Cache"],
    ),
    "lettered": (
        "## Ways\n\na. **First:**\n   - Cheap\n   - Slow\n\nb. **Second:**\n   - Dear\n",
        ["Cheap", "Slow", "Dear"],
    ),
    "fences and comments": (
        "# Memory\n\n```md\n- not an entry [source: x]\n# not a heading\n[[nowhere]]\n```\n\n<!--\n- hidden\n-->\n"
        "- Real\n\n~~~\n- nor this\n~~~\n",
        ["Real"],
    ),
    "open fence": ("# Memory\n\n- Real\n\n```\n- swallowed\n", ["Real"]),
    "boxes": (
        "# Todo\n- [ ] Rotate keys\n- [x] Pin versions [TODO]\n- Slice with rows[a: b]\n",
        ["[ ] Rotate keys", "[x] Pin versions [TODO]", "Slice with rows[a: b]"],
    ),
    "index forms": (
        "# Memory\n\n- [[a]] holds the ports\n\n## index\n- [[a|label]]\n- [[ b#part ]]: a sentence\n- [Title](c.md)\n"
        "- Appended by a shell\n",
        ["[[a]] holds the ports", "Appended by a shell"],
    ),
    "scripts": (
        "# 记忆\n\n## 约束\n1. 发布前先跑测试[source: https://a.example/1]\n2. Семья 👨‍👩‍👧 و سلام\n",
        ["发布前先跑测试", "Семья 👨‍👩‍👧 و سلام"],
    ),
    "underlined": ("Memory\n======\n\n- One\n\nIndex\n-----\n- [[a]]\n\n* * *\n", ["One"]),
    "no-break space": ("-\u00a0Typed on a Mac\n", ["Typed on a Mac"]),
    "empty": ("", []),
}


def as_saved(text):
    """Return the note's bytes as various editors and systems would save it."""
    return {
        "lf": text.encode(),
        "crlf": text.replace("\n", "\r\n").encode(),
        "bom": b"\xef\xbb\xbf" + text.encode(),
        "bom crlf": b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        "cr": text.replace("\n", "\r").encode(),
        "utf-16": text.encode("utf-16"),
    }
