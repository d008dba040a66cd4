"""A hook for MkDocs that turns the manual's LaTeX into MathML, which browsers draw unaided."""

import html
import re

from latex2mathml.converter import convert

# What the Markdown extension arithmatex leaves: \(...\) in a span, or \[...\] in a div.
EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_content(page_html: str, **_: object) -> str:
    """Return a page's HTML with its equations as MathML."""
    return EQUATION.sub(_as_mathml, page_html)


def _as_mathml(equation: re.Match[str]) -> str:
    tag, latex = equation.groups()
    return convert(html.unescape(latex), display="block" if tag == "div" else "inline")
