"""Draws how many times better Weir is, from what `run.py --json` wrote.

python3 bench/chart.py FIGURES.json CHART.svg
"""

import json
import math
import sys
from html import escape
from pathlib import Path

LEFT, DECADE, ROW = 290, 150, 20  # pixels


def ratios(path: Path) -> list[tuple[str, float]]:
    """Of each workload's first figure, for those that both engines completed."""
    found = []
    for name, engines in json.loads(path.read_text()).items():
        flink, weir = engines.get("flink"), engines.get("weir")
        if not isinstance(flink, dict) or not isinstance(weir, dict):
            continue
        label = next(iter(weir))
        ratio = weir[label]["value"] / flink[label]["value"]
        found.append(
            (f"{name}, {label}", ratio if weir[label]["better"] == "higher" else 1 / ratio)
        )
    return sorted(found, key=lambda entry: -entry[1])


def draw(bars: list[tuple[str, float]]) -> str:
    decades = math.ceil(math.log10(bars[0][1]))
    width, height = LEFT + decades * DECADE + 50, (len(bars) + 3) * ROW
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="16" font-weight="bold">Times better than Flink (log scale)</text>',
    ]
    for decade in range(decades + 1):
        x = LEFT + decade * DECADE
        parts.append(f'<path d="M{x} {ROW + 4}V{height - ROW}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{height - 5}" text-anchor="middle">{10**decade:,}</text>')
    for number, (label, ratio) in enumerate(bars):
        y, end = (number + 2) * ROW, LEFT + DECADE * math.log10(ratio)
        value = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"
        parts.append(f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<path d="M{LEFT} {y - 4}H{end:.0f}" stroke="#2a6f97" stroke-width="14"/>')
        parts.append(f'<text x="{max(end, LEFT) + 5:.0f}" y="{y}">{value}</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(draw(ratios(Path(sys.argv[1]))))
