"""The figures as an SVG: a pair of bars for each, on a scale of its own."""

from collections.abc import Sequence
from html import escape

from scripts.bench.figures import Figure, number

_WIDTH, _LEFT, _BAR, _ROW = 760, 230, 340, 58
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 } .name { font-weight: 600 } .quiet { fill: #656d76 }
.ours { fill: #2f6f5e } .theirs { fill: #b6bcc4 } .page { fill: #fff }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .quiet { fill: #9198a1 }
  .ours { fill: #5fb89f } .theirs { fill: #4b535d } .page { fill: #0d1117 }
}"""


def chart(figures: Sequence[Figure]) -> str:
    height = _ROW * len(figures) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" role="img">',
        f"<title>memrepo beside its peers</title><style>{_STYLE}</style>",
        f'<rect class="page" width="{_WIDTH}" height="{height}"/>',
    ]
    for row, figure in enumerate(figures):
        top = 14 + row * _ROW
        better = "more" if figure.unit.endswith("/s") else "less"
        parts += [
            f'<text class="name" x="12" y="{top + 13}">{escape(figure.name)}</text>',
            f'<text class="quiet" x="12" y="{top + 33}">{number(figure.ratio)}× ({better} is better)</text>',
        ]
        for kind, who, value, y in (
            ("ours", "memrepo", figure.ours, top),
            ("theirs", figure.peer, figure.theirs, top + 20),
        ):
            width = max(1, round(_BAR * value / max(figure.ours, figure.theirs)))
            parts += [
                f'<rect class="{kind}" x="{_LEFT}" y="{y}" width="{width}" height="16" rx="2"/>',
                f'<text x="{_LEFT + width + 8}" y="{y + 13}">{number(value)} {figure.unit}, {escape(who)}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])
