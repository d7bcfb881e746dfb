"""The text that PlantUML shows for a label, without its Creole and HTML markup."""

import html
import re

_TAGS = "b|i|u|s|w|em|strong|strike|del|plain|sub|sup|color|back|size|font|img|math|latex|code"
# Spans are bounded, so that a mark that is never closed costs a fixed time.
_MARKUP = re.compile(
    rf"""~(?P<escaped>[*/"_<\[\#=-])
      | \\(?P<control>[nlrt\\])
      | <U\+(?P<code>[0-9A-F]{{4,5}})> | (?P<entity>&\#[0-9]{{1,7}};)
      | </?(?:{_TAGS})(?:[:\ ][^<>\n]{{0,200}})?> | <[&$][\w-]{{1,50}}>
      | \[\[(?P<url>[^][\s{{]{{1,500}}+)(?:\{{[^][{{}}]{{0,200}}\}})?(?P<link>[^][\n]{{0,200}}+)\]\]
      | (?P<mark>\*\*|(?<!:)//|""|__|--|~~)(?!(?P=mark))(?P<marked>.{{1,200}}?)(?P=mark)""",
    re.VERBOSE | re.IGNORECASE,
)
_RULE_OR_HEADING = re.compile(r"^(?:[-=_.]{4,}+$|={1,4} )")


def shown(label: str) -> str:
    lines = (" ".join(line.split()) for line in _MARKUP.sub(_plain, label).split("\n"))
    return "\n".join(filter(None, (_RULE_OR_HEADING.sub("", line) for line in lines)))


def _plain(found: re.Match[str]) -> str:
    if found["control"]:
        return {"t": " ", "n": "\n", "l": "\n", "r": "\n", "\\": "\\"}.get(found[0][1], found[0])
    if found["code"] or found["entity"]:
        return html.unescape(found["entity"] or f"&#x{found['code']};")
    if found["marked"]:
        return _MARKUP.sub(_plain, found["marked"])
    return found["escaped"] or (found["link"] or "").strip() or found["url"] or ""
