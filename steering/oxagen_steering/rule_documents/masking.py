"""Takes comments and exported records out of a document, and keeps every other line at its number."""

from collections import Counter

from oxagen_steering.html_comments import comment_spans

# Stands where a whole line was taken out, since an empty line would end the paragraph around it.
GAP = "\x1a"
EXPORTED = "exported records"


def mask(text: str, name: str, left_out: Counter[str]) -> str:
    kept: list[str] = []
    at = 0
    for start, end in comment_spans(text):
        if start < at:
            continue
        reason = "HTML comment"
        if text.startswith(f"<!-- `oxagen steering export` rewrites or deletes {name};", start):
            left_out[EXPORTED] += 1
            return ""
        if text.startswith("<!-- oxagen:begin", start):
            closing = text.find("<!-- oxagen:end -->", end)
            reason, end = EXPORTED, len(text) if closing < 0 else closing + len("<!-- oxagen:end -->")
        left_out[reason] += 1
        kept += [text[at:start], GAP, f"\n{GAP}" * text.count("\n", start, end)]
        at = end
    return "\n".join(map(_closed_up, "".join([*kept, text[at:]]).split("\n")))


def _closed_up(line: str) -> str:
    if GAP not in line:
        return line
    first, *rest = line.split(GAP)
    words = " ".join(piece.strip() for piece in (first, *rest) if piece.strip())
    return first[: len(first) - len(first.lstrip())] + words if words else GAP
