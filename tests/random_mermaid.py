"""Random Mermaid flowcharts: well-formed ones, and ones with a few characters changed."""

import random

IDS = ["A", "B", "C", "D", "E", "n1", "step_2", "7", "box", "x", "o", "v", "a-b", "a.b", "End"]
ODD_IDS = ["开始", "é1", "Шаг", "backend", "endpoint", "default", "a:b", "a&b", "S1", "S2", "e1"]
ODD_IDS += ["L_A_B_0", "1a", "a/b", "classy", "end", "style", "click", "call", "a?", "direction"]
WORDS = ["Start", "pay", "No", "yes", "x", "ok?", "a b", "3.5", "50%", "是否", "naïve", "it's"]
MARKUP = [
    *["<br>", "<br/>", "<BR />", "\\n", "\n", "  ", "<b>b</b>", "List<int>", "a < b", "a > b"],
    *["#quot;", "#35;", "#9829;", "#nope;", "&amp;", "&lt;i&gt;", "&", "&nbsp;", "fa:fa-car"],
    *["**bold**", "*it*", "_it_", "a_b_c", "2 * 3", "$$x^2$$", "<div>d</div>", "<p>p</p>", "😀"],
    *['<a href="u">l</a>', "a@b.c", "a/b", "a\\b", "-", "=", ":", ";", ",", "%%", "#", "end"],
]
SIGNS = ["(x)", "[1]", "{y}", "|", "-->", '"', "`", "~~~", "“q”", "direction LR"]
BRACKETS = "[ ],( ),([ ]),[[ ]],[( )],(( )),((( ))),{ },{{ }},> ],[/ /],[\\ \\],[/ \\],[\\ /],(- -)"
LINKS = (
    "--> --> --> --- ---> ---- -.-> -.- -..-> ==> === ====> ~~~ --o --x <--> o--o x--x <==> <-.->"
)
LINKS += " x==x o-.-o <--- .-> x--> <==="
HALVES = [
    "-- -->",
    "-- -->",
    "-- ---",
    "== ==>",
    "-. .->",
    "-. -.-",
    "<-- -->",
    "x-- --x",
    "<== ===",
]
SHAPES = [
    "rect",
    "diamond",
    "db",
    "doc",
    "fork",
    "start",
    "lean-right",
    "paper-tape",
    "text",
    "Nope",
]
OTHER_LINES = [
    *["style {} fill:#f9f,stroke:#333,stroke-width:4px", "style {} color:red;", "class {} warm"],
    *["classDef warm fill:#f96;", "classDef default stroke-dasharray: 5 5", "class A,{} warm;"],
    *["linkStyle 0 stroke:#ff3", "linkStyle default interpolate basis", "linkStyle 0,1 color:red"],
    *['click {} "https://example.com" "tip" _blank', "click {} callback", 'click {} href "u"'],
    *['click {} call go("a", 1) "tip"', "%% a comment --> {}", "", "direction LR", "direction TB;"],
    *["accTitle: About {}", "accDescr {{\n two\n lines }}", "e1@{{ animate: true }}", "%%"],
]
HEADERS = [
    "flowchart TD",
    "graph LR",
    "graph TB;",
    "flowchart",
    "graph RL ",
    "flowchart BT",
    "graph >",
]
PREAMBLES = ["---\ntitle: T\n---\n", "%%{init: {'theme': 'dark'}}%%\n", "%% note\n", "\n  "]
TYPOS = [*'""[](){}<>|&;:@#%-=.~`/\\,*^ \n\txo1é', "end", "--", "-->", ":::", '""', "\u00a0"]


class Writer(random.Random):
    def often(self, usual, rare, chance=0.15):
        return self.choice(rare if self.random() < chance else usual)

    def id(self):
        return self.often(IDS, ODD_IDS, 0.1)

    def words(self, signs=0.02):
        pieces = [
            self.choice(SIGNS) if self.random() < signs else self.often(WORDS, MARKUP, 0.3)
            for _ in range(self.randint(1, 3))
        ]
        return self.often([" "], [""]).join(pieces)

    def label(self):
        quoted, bare = self.words(signs=0.15), self.words()
        return self.often([bare, f'"{quoted}"'], [f'"`{bare}`"', f'"{quoted}" {bare}', f" {bare} "])

    def metadata(self):
        settings = [f"shape: {self.choice(SHAPES)}", f'label: "{self.words()}"']
        settings += self.often([[]], [['icon: "fa:user"'], ["img: a.png"], ["labelType: text"]])
        chosen = self.sample(settings, self.randint(1, len(settings)))
        return self.often(
            ["@{ " + ", ".join(chosen) + " }"], ["@{\n " + "\n ".join(chosen) + "\n}"]
        )

    def node(self):
        opener, closer = self.choice(BRACKETS.split(",")).split()
        shape = self.often(["", opener + self.label() + closer], [self.metadata()], 0.1)
        return self.id() + shape + self.often([""], [":::warm"], 0.05)

    def link(self):
        whole, (start, end) = self.choice(LINKS.split()), self.choice(HALVES).split()
        gap = self.often([" "], ["", "", "  "])
        link = self.choice(
            [whole, whole, f"{whole}|{self.label()}|", f"{start}{gap}{self.label()}{gap}{end}"]
        )
        return self.often([gap], ["\n ", " e1@"], 0.08) + link + gap

    def chain(self):
        def group():
            return " & ".join(self.node() for _ in range(self.often([1], [2, 3], 0.1)))

        return group() + "".join(
            self.link() + group() for _ in range(self.often([1], [0, 0, 2], 0.4))
        )

    def lines(self, depth=0):
        for _ in range(self.randint(1, 3)):
            kind = self.random()
            if kind < 0.15 and depth < 3:
                name = self.choice(["S1", "S2", "A"])
                titles = [name, f"{name} [{self.label()}]", f"{name}[{self.label()}]", self.label()]
                yield "subgraph " + self.choice(titles)
                yield from self.lines(depth + 1)
                yield "end"
            elif kind < 0.3:
                yield self.choice(OTHER_LINES).format(self.id())
            else:
                yield self.chain() + self.often([""], [";", " ", " ;"])

    def chart(self):
        lines = [self.often([""], PREAMBLES) + self.choice(HEADERS), *self.lines()]
        return self.often(["\n", "\n    "], ["\r\n", "\n\n\t"]).join(lines)

    def mutated(self, text):
        for _ in range(self.randint(1, 2)):
            place = self.randrange(len(text) + 1)
            text = text[:place] + self.often(TYPOS, [""], 0.3) + text[place + self.randint(0, 2) :]
        return text


def random_charts(seed, count):
    """Every second chart is mutated."""
    writer = Writer(seed)
    return [writer.mutated(writer.chart()) if n % 2 else writer.chart() for n in range(count)]
