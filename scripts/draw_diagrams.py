"""Draw the round trip once for each lesson, with that lesson's part marked."""

from html import escape

from helpers.cli import lessons
from helpers.language import LANGUAGES, _, later, set_language
from helpers.resources import NOTEBOOKS

CODE_X, MODEL_X = 150, 610
INK, FAINT, MARK, TINT = "#24292f", "#6e7781", "#b35900", "#fff1dc"

# For each lesson: the labels of the five stages, the stages to mark, and whether they repeat.
LESSONS: dict[str, tuple[list[str], set[int], bool]] = {
    "00": (
        [
            later("a question, and the tools on offer"),
            later("a tool call"),
            later("run the function"),
            later("the result"),
            later("the answer"),
        ],
        {0, 1, 2, 3, 4},
        False,
    ),
    "01": (
        [
            later("a question, with functions="),
            "function_call",
            later("run the function"),
            later('the result, as role "function"'),
            later("the answer"),
        ],
        {0, 1, 3},
        False,
    ),
    "02": (
        [
            later("a question, with tools="),
            later("tool_calls, each with an id"),
            later("run the function"),
            later('the result, as role "tool" with that id'),
            later("the answer"),
        ],
        {1, 3},
        False,
    ),
    "03": (
        [
            later("a question, and several tools"),
            later("one call or many"),
            later("pick and run each"),
            later("a result or an error for each"),
            later("the answer"),
        ],
        {2, 3},
        True,
    ),
    "04": (
        [
            later("a question, with stream=True"),
            later("a tool call, in pieces"),
            later("run the function"),
            later("the result"),
            later("the answer, in pieces"),
        ],
        {1, 4},
        False,
    ),
    "05": (
        [
            later("a question, and each tool's schema"),
            later("a call that fits the schema"),
            later("check, then run"),
            later("the result"),
            later("the answer"),
        ],
        {0, 1},
        False,
    ),
    "06": (
        [
            later("a request that may be refused"),
            later("a call that may be broken"),
            later("a tool that may fail"),
            later("a result, whatever happened"),
            later("the answer"),
        ],
        {0, 1, 2, 3},
        True,
    ),
    "07": (
        [
            later("a question, and tools that act"),
            later("a call that you cannot trust"),
            later("approve, run once"),
            later("a result that you cannot trust"),
            later("the answer"),
        ],
        {1, 2, 3},
        False,
    ),
    "08": (
        [
            later("input, and flat tools"),
            later("a function_call item, with a call_id"),
            later("run the function"),
            later("a function_call_output with that call_id"),
            "output_text",
        ],
        {0, 1, 3},
        False,
    ),
    "09": (
        [
            later("a question, through bind_tools"),
            later("an AIMessage with tool_calls"),
            later("invoke the tool"),
            later("a ToolMessage"),
            later("the answer"),
        ],
        {0, 1, 3},
        False,
    ),
    "10": (
        [
            later("a question, and a server's tools"),
            later("a tool call"),
            later("ask the MCP server"),
            later("the result"),
            later("the answer"),
        ],
        {0, 2},
        False,
    ),
    "11": (
        [
            later("a question with a known answer"),
            later("the right call?"),
            later("run the function"),
            later("the result"),
            later("the answer"),
        ],
        {0, 1},
        False,
    ),
    "12": (
        [
            later("a trip to plan"),
            later("several calls, streamed"),
            later("approve, run together"),
            later("their results"),
            later("the plan, streamed"),
        ],
        {0, 1, 2, 3, 4},
        True,
    ),
}


def text(x: int, y: int, words: str, colour: str = INK, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x}" y="{y}" fill="{colour}"{weight}>{escape(words)}</text>'


def box(centre: int, y: int, width: int, stroke: str, fill: str) -> str:
    place = f'x="{centre - width // 2}" y="{y}" width="{width}" height="32" rx="6"'
    return f'<rect {place} fill="{fill}" stroke="{stroke}" stroke-width="1.5"/>'


def arrow(y: int, label: str, outward: bool, marked: bool) -> str:
    start, end, back = (CODE_X, MODEL_X, -10) if outward else (MODEL_X, CODE_X, 10)
    colour = MARK if marked else FAINT
    return (
        f'<path d="M{start} {y}H{end + back}" stroke="{colour}" '
        f'stroke-width="{2.5 if marked else 1.2}"/>'
        f'<path d="M{end} {y}l{back} -5v10z" fill="{colour}"/>'
    ) + text((CODE_X + MODEL_X) // 2, y - 8, label, colour, marked)


def draw(labels: list[str], marked: set[int], repeats: bool) -> str:
    parts = ['<rect x="1" y="1" width="718" height="278" rx="10" fill="#fff" stroke="#d0d7de"/>']
    for x, name in [(CODE_X, _("Your code")), (MODEL_X, _("The model"))]:
        parts.append(f'<path d="M{x} 46V266" stroke="#d0d7de" stroke-width="2"/>')
        parts += [box(x, 14, 130, INK, "#f6f8fa"), text(x, 35, name, bold=True)]
    for stage, y, step in [(0, 80, "1. "), (1, 114, ""), (3, 210, "3. "), (4, 246, "")]:
        parts.append(arrow(y, step + _(labels[stage]), bool(step), stage in marked))
    colour, fill = (MARK, TINT) if 2 in marked else (FAINT, "#fff")
    parts += [
        box(CODE_X, 138, 200, colour, fill),
        text(CODE_X, 159, f"2. {_(labels[2])}", colour, 2 in marked),
    ]
    if repeats:
        parts.append(
            f'<path d="M616 210h14q12 0 12 -12v-72q0 -12 -12 -12h-6" '
            f'fill="none" stroke="{MARK}" stroke-width="2.5"/>'
        )
        parts += [
            f'<path d="M614 114l10 -5v10z" fill="{MARK}"/>',
            text(682, 167, _("again"), MARK, True),
        ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="280" viewBox="0 0 720 280" '
        'font-family="Helvetica, Arial, sans-serif" font-size="15" text-anchor="middle">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


if __name__ == "__main__":
    for language in LANGUAGES:
        set_language(language)
        for number, lesson in LESSONS.items():
            path = NOTEBOOKS / lessons.folder(language) / "images" / f"round-trip-{number}.svg"
            path.write_text(draw(*lesson), encoding="utf-8", newline="\n")
