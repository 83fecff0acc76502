"""What a translation must keep exactly as the English has it."""

import re
import string
from collections import Counter
from collections.abc import Iterator

from companion.authoring.translation.catalogues import Wording
from companion.authoring.translation.passages import Passage

_FENCE = r"(?ms)^```.*?^```"
_IN_PROSE = {
    "code spans": r"`[^`]+`",
    "links": r"\]\([^)]*\)",
    "heading marks": r"(?m)^#+ ",
    "choices": r"(?m)^- \*\*[A-F]\.\*\* ",
    "HTML tags": r"</?(?:details|summary|b|br|code|a|i)\b[^>]*>",
    "table rows": r"(?m)^\|",
}


def differences(passage: Passage, wording: Wording, *, is_message: bool) -> Iterator[str]:
    english = passage.english if isinstance(passage.english, str) else passage.english[1]
    for form in [wording] if isinstance(wording, str) else wording:
        ours, theirs = _kept(english, is_message), _kept(form, is_message)
        for kind in ours:
            if ours[kind] != theirs[kind]:
                lost, added = ours[kind] - theirs[kind], theirs[kind] - ours[kind]
                yield f"{kind}: lost {list(lost.elements())}, added {list(added.elements())}"


def _kept(text: str, is_message: bool) -> dict[str, Counter[str]]:
    fences = re.findall(_FENCE, text)
    prose = re.sub(_FENCE, "", text)
    kept = {
        kind: [" ".join(found.split()) for found in re.findall(pattern, prose)]
        for kind, pattern in _IN_PROSE.items()
    }
    diagrams = [fence for fence in fences if fence.startswith("```mermaid")]
    kept["code"] = [fence for fence in fences if fence not in diagrams]
    kept["arrows"] = re.findall(r"[-.=~]{2,}>*|->+|\n", "".join(diagrams))
    if is_message:
        kept["placeholders"] = _placeholders(text)
    return {kind: Counter(found) for kind, found in kept.items()}


def _placeholders(text: str) -> list[str]:
    try:
        parts = list(string.Formatter().parse(text))
    except ValueError as error:
        return [str(error)]
    return list({f"{name}!{how}:{spec}" for _, name, spec, how in parts if name is not None})
