"""The ratios as bars in SVG. With no background and only middle tones, it suits light and dark pages."""

import math
from collections.abc import Sequence
from html import escape

from harness.report import Contest, number

_WIDTH, _ROW, _TOP, _BOTTOM = 720, 46, 40, 26
_BARS_LEFT, _BARS_WIDTH, _BAR_HEIGHT = 310, 350, 18
_INK, _BAR = "#737c87", "#2f81f7"
_FONT = "Helvetica, Arial, sans-serif"


def draw(contests: Sequence[Contest], footnote: str) -> str:
    """Every contest needs both sides. The scale is logarithmic, or one ratio would flatten the rest."""
    logs = [math.log(contest.ratio) for contest in contests]
    scale = _BARS_WIDTH / (max(*logs, 0.1) - min(*logs, 0))
    height = _TOP + _ROW * len(contests) + _BOTTOM
    heading = "webporter against hirara-web 0.1.0: how many times better"
    parity = _BARS_LEFT - scale * min(*logs, 0)
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{_FONT}" fill="{_INK}" role="img">',
        f"<title>{heading}</title>",
        _text(heading, 4, 20, 16, "bold"),
        *(
            line
            for n, contest in enumerate(contests)
            for line in _row(contest, _TOP + n * _ROW, parity, scale)
        ),
        f'<path d="M{parity:.1f} {_TOP}V{height - _BOTTOM - 6}" stroke="{_INK}" stroke-dasharray="3"/>',
        _text(f"Log scale; the dashed line is hirara-web. {footnote}.", 4, height - 8, 12),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _row(contest: Contest, top: int, parity: float, scale: float) -> list[str]:
    left, right = sorted([parity, parity + scale * math.log(contest.ratio)])
    size = f'width="{right - left:.1f}" height="{_BAR_HEIGHT}"'
    figures = f"{number(contest.ours)} against {number(contest.theirs)} {contest.unit}"
    return [
        _text(contest.title, 4, top + 15, 14, "bold"),
        _text(figures, 4, top + 32, 13),
        f'<rect x="{left:.1f}" y="{top + 9}" {size} fill="{_BAR}"/>',
        _text(f"{number(contest.ratio)}×", right + 8, top + 23, 15, "bold"),
    ]


def _text(words: str, x: float, y: float, size: int, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y}" font-size="{size}" font-weight="{weight}">{escape(words)}</text>'
