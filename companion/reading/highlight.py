"""Colour Python source, line by line, in the colours of JupyterLab's current theme."""

from functools import lru_cache

from markupsafe import Markup, escape
from pygments.lexers import PythonLexer
from pygments.token import Token

_THEME_COLOURS = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Literal.String: "string",
    Token.Literal.Number: "number",
    Token.Name.Function: "def",
    Token.Name.Class: "def",
    Token.Name.Builtin: "builtin",
    Token.Name.Decorator: "meta",
}
# Outside JupyterLab the variables are unset. These mid-tones read on white and on black.
_FALLBACKS = {"comment": "#6a8a8a", "keyword": "#2e9443", "string": "#d0503c", "def": "#3b7fe0"}


@lru_cache(maxsize=128)
def highlighted(code: str) -> list[Markup]:
    lines = [Markup()]
    for token, text in PythonLexer(stripnl=False).get_tokens(code):
        role = next((role for kind, role in _THEME_COLOURS.items() if token in kind), None)
        for index, part in enumerate(text.split("\n")):
            if index:
                lines.append(Markup())
            lines[-1] += _coloured(part, role) if role and part else escape(part)
    return lines


def _coloured(text: str, role: str) -> Markup:
    colour = f"var(--jp-mirror-editor-{role}-color,{_FALLBACKS.get(role, 'inherit')})"
    return Markup('<span style="color:{}">{}</span>').format(colour, text)
