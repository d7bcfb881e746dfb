"""What mermaid.js accepts, as patterns.

Its lexer takes the first rule that fits at the start of each token, so a keyword or a link is
recognised only there: `backend` is an id and `1end` is not; `box-->B` starts at `box`, and `x-->B`
has no start at all. Repeats are possessive throughout, which keeps the time linear.
"""

import re
from functools import cache

SPACE = r"[^\S\n]"
SPACES = re.compile(rf"{SPACE}*+")
WHITE = re.compile(r"\s*+")
BREAK = r"(?![A-Za-z0-9_])"  # JavaScript's \b after a word

# Words and ids

_TARGET = rf"_(?:self|blank|parent|top){BREAK}"
_STATEMENT = (
    rf"(?:style|linkStyle|classDef|class|subgraph|end|graph|flowchart|swimlane-beta){BREAK}"
)
_NEVER_TEXT = rf"interpolate{BREAK}|{_TARGET}|(?:call|href)\s|accTitle\s*+:|accDescr\s*+[:{{]"
_KEYWORD = rf"(?:{_STATEMENT}|click\s|{_NEVER_TEXT})"
KEYWORD = re.compile(_KEYWORD)
LINK_START = r"(?:[xo<]?(?:--|==|-\.|\.++-)|~~~)"

_WORD = r"""(?:[A-Za-z0-9!"#$%&'*+.`?\\_/]++|-(?![>.-]))++"""
# Only some of these are letters to mermaid.js, but none could be an arrow, a bracket or a quote.
_FOREIGN = (
    r"[^\0-\x7f\s\u2010-\u2027\u2190-\u21ff\u2794-\u27ff\u3001-\u3004\u3008-\u301f"
    r"\ufdd0-\ufdef\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65]"
)
_PLAIN = rf'(?>[0-9]++|[#&*]|:(?!::)|v{BREAK}|(?!"){_WORD}|-|{_FOREIGN})'
_DEFAULT = rf"default{BREAK}"
_MAY_GO_ON = r"(?![\s\[({;])"  # implied by what follows it, but far quicker to fail
_ID = rf"(?:{_MAY_GO_ON}(?!{_KEYWORD}|{LINK_START})(?>{_DEFAULT}|,|{_PLAIN}))++"
_ANY_ID = rf"(?:{_MAY_GO_ON}(?!{LINK_START})(?>{_DEFAULT}|,|@(?=\w)|{_PLAIN}))++"
ID, ANY_ID = re.compile(_ID), re.compile(_ANY_ID)


def has_only_letters(word: str) -> bool:
    """Whether all that is not ASCII in a word is a letter to mermaid.js."""
    return word.isascii() or all(
        char.isascii() or char.isspace() or (char.isalpha() and char <= "\uffff") for char in word
    )


# Labels. Empty quotes are no token at all, and a string can only come first.

_NOTHING = r'(?:""(?!`)|"``")'
_STRING = r'"(?!`)[^"]++"(?!`)'
_MARKDOWN = r'"`[^`"]++`"'


def _label(token: str) -> str:
    first = rf"{_NOTHING}*+(?:(?P<string>{_STRING})|(?P<markdown>{_MARKDOWN})|(?={token}))"
    return rf"{first}(?P<rest>(?:{_NOTHING}|{token})*+)"


_TEXT = _label(r'(?!\s*+~~~)[^\[\](){}|"]++')
_ELLIPSE = _label(r'(?![-/]\)|~~~)[^\[\](){}"]')
_SLANTED = _label(r'(?!"|\s*+~~~|[/\\?=]\])(?:[/\\]|[^\[\](){}/\\]++)')

LABELS = {
    opener: re.compile(rf"{text}(?P<closer>{closer})")
    for openers, text, closer in [
        (["((("], _TEXT, r"\)\)\)"),
        (["(("], _TEXT, r"\)\)"),
        (["(["], _TEXT, r"\]\)"),
        (["(-"], _ELLIPSE, r"[-/)]\)"),
        (["("], _TEXT, r"\)"),
        (["[["], _TEXT, r"\]\]"),
        (["[("], _TEXT, r"\)\]"),
        (["[/", "[\\"], _SLANTED, r"[/\\(?=\])]\]"),
        (["[", ">"], _TEXT, r"\]"),
        (["{{"], _TEXT, r"\}\}"),
        (["{"], _TEXT, r"\}"),
        (["|"], _TEXT, r"\|"),
    ]
    for opener in openers
}

# Nodes

_PROPERTY = rf"\|(?![0-9]){_WORD}:(?![0-9]){_WORD}\|"  # A[|borders:lt|text]
NODE_LABELS = LABELS | {"[": re.compile(rf"(?:{_PROPERTY})?+{LABELS['['].pattern}")}
ANY_OPENER = re.compile(r"\(\(\(|\(\((?![-\[])|\([-\[]?|\[[\[(/\\]?|\{\{?|>|")
CLASS_BEFORE_BRACKET = re.compile(r":::[\w-]++(?=[\[({])")
SPACE_BEFORE_BRACKET = re.compile(rf"{SPACE}++(?=[\[({{])")
NODE = re.compile(
    rf"(?P<id>{_ID})(?!{_ANY_ID}|{CLASS_BEFORE_BRACKET.pattern}|{SPACE_BEFORE_BRACKET.pattern})"
    rf"(?P<opener>{ANY_OPENER.pattern})"
)
METADATA = re.compile(r'@\{((?:"[^"]*+"|[^}"]++)*+)\}')

# Links. Each takes the white space around it, line breaks included.

_ENDS = {"--": r"[xo<]?--+[-xo>]", "==": r"[xo<]?==+[=xo>]", "-.": r"[xo<]?-?\.++-[xo>]?"}
LINK = re.compile(
    rf"\s*+(?:(?P<whole>{'|'.join(_ENDS.values())}|~~~++)|(?P<half>[xo<]?(?:--|==|-\.)))\s*+"
)
LINK_ENDS = {half: re.compile(rf"({end})\s*+") for half, end in _ENDS.items()}
LINK_TEXTS = {
    half: re.compile(_label(token))
    for half, token in {
        "--": r'(?![xo<]?--)[^"]',
        "==": r'(?![xo<]==)[^="]',
        "-.": r'(?![xo<]?-?\.)[^"]',
    }.items()
}
NEAR_ARROW = r"(?:[-–—]?[–—]>|->|=>|[→⟶➔➜])(?!>)"
AFTER_PIPE = re.compile(r"(>?)(\s*+)")
AFTER_NODE = re.compile(
    rf"(?P<class>:::)|(?P<settings>@\{{)|{SPACE}*+(?P<ampersand>&){SPACE}*+|{LINK.pattern}"
    rf"|(?P<end>[;\n])|{SPACE}*+(?P<near><->|{NEAR_ARROW}){SPACE}*+|"
)

# Two rules fit far more than they were meant to: any token that starts inside these spans is lost.
EDGE_ID_SPAN = re.compile(r'(?<![^\s"])[^\s"]+@(?=[^{"])')
DIRECTION = re.compile(r"direction\s++(?:T[BD]|BT|LR|RL)")

# Statements

HEADER = re.compile(
    rf"(?P<word>graph|flowchart(?:-elk)?){BREAK}"
    rf"(?:{SPACE}*+(?P<direction>(?:T[BD]|B[TR]|LR|RL|v){BREAK}|[<>^]))?",
    re.IGNORECASE,
)
# Blank space, and then the start of any statement that is not a chain of nodes.
STATEMENT = re.compile(
    rf"((?:[\s;]++|{_NOTHING})*+)"
    rf"(?:(?P<keyword>(?:style|linkStyle|classDef|class|subgraph|end){BREAK}|click(?=\s))"
    r"|(?P<accessibility>acc(?:Title|Descr)\s*+:\s*+.*+|accDescr\s*+\{[^}]*+\})"
    rf"|(?P<direction>{DIRECTION.pattern})|(?P<comment>%%(?!\n))|(?P<fence>```)|(?P<nothing>\Z)|)"
)
END_OF_STATEMENT = re.compile(rf"(?P<space>{SPACE}*+)(?P<comment>%%.*+)?[;\n]")
TITLE = re.compile(
    SPACE
    + _label(
        rf"(?!{_NEVER_TEXT}|{_DEFAULT}|{LINK_START})"
        rf"(?>end{BREAK}\s*+|click\s++\S*+\s|{_STATEMENT}|{SPACE}++|\^|{_PLAIN})"
    )
)

_VALUE = rf"(?!{_KEYWORD}|{_DEFAULT}|{LINK_START})"
_STYLE = rf'(?:style{BREAK}|{_VALUE}(?>[0-9]++|#|:(?!::)|{SPACE}|(?![&*"]|v{BREAK}){_WORD}))++'
_STYLES = rf"{_STYLE}(?:,{_STYLE})*+"
_NAME = rf"(?:{_VALUE}(?>,|{_PLAIN}))++"
_TIP = rf"(?:{SPACE}{_STRING})?"
_STYLING = {
    "style": rf"{SPACE}(?P<node>{_ID}){SPACE}{_STYLES}",
    "classDef": rf"{SPACE}{_ID}{SPACE}{_STYLES}",
    "class": rf"{SPACE}{_ID}{SPACE}{_ID}",
    "linkStyle": rf"{SPACE}(?:default|(?P<edges>[0-9]++(?:,[0-9]++)*+)){SPACE}"
    rf"(?:interpolate{SPACE}{_NAME}(?:{SPACE}{_STYLES})?|{_STYLES})",
    "click": rf'\s++(?!")\S++\s(?:(?:href\s)?{_STRING}{_TIP}(?:{SPACE}{_TARGET})?'
    rf"|(?:call\s++[^(]*+\([^)]*+\)|{_NAME}){_TIP})",
}


@cache
def styling(keyword: str) -> re.Pattern[str]:
    """What follows a styling keyword. It is compiled when first used: most charts have none."""
    return re.compile(_STYLING[keyword])
