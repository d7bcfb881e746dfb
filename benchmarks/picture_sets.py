"""The pictures that `pictures.py` reads, each beside its true chart.

Drawing them takes Chromium, mermaid.js (in TEXTFLOW_ORACLE's node_modules) and the `plantuml`
command. TEXTFLOW_CORPORA holds FlowVQA and the charts from public repositories.
"""

import hashlib
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pygraphviz
from PIL import Image
from playwright.sync_api import sync_playwright

import textflow_kit as tk

ROOT = Path(__file__).parent.parent
CORPORA = Path(os.environ["TEXTFLOW_CORPORA"])
THEMES = ["dark", "forest", "neutral", "default", "base"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def in_hash_order(keys):
    return sorted(keys, key=lambda key: hashlib.sha256(key.encode()).digest())


def set_aside(keys):
    """The third that was never looked at while the reader was written."""
    return in_hash_order(keys)[: len(keys) // 3]


def everyday_charts():
    files = [*ROOT.glob("benchmarks/tuning/charts/*"), *ROOT.glob("data/charts/*")]
    return {file.stem: tk.load(file) for file in sorted(files)}


def public_sources(notation, count):
    """Charts of 3 to 30 nodes, in ASCII, as their authors styled them."""
    sources = {}
    for line in (CORPORA / notation / "wild.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        if row.get("valid", True) and row["source"].isascii() and "!include" not in row["source"]:
            try:
                if 3 <= len(tk.parse(row["source"]).nodes) <= 30:
                    sources[hashlib.sha256(row["name"].encode()).hexdigest()[:8]] = row["source"]
            except tk.ParseError:
                continue
    return dict(sorted(sources.items())[:count])


def activity(key, chart):
    """A random structured program with the chart's labels: PlantUML cannot draw just any graph."""
    pick = random.Random(f"program {key}")
    labels = [" ".join(node.label.replace(";", ",").split()) for node in chart.nodes.values()]
    labels = [label for label in labels if not set(label) & set("()<>")]
    pick.shuffle(labels)

    def label():
        return labels.pop() if labels else f"Check item {pick.randrange(100)}"

    def block(depth):
        return "".join(statement(depth + 1) for _ in range(pick.randint(1, 2)))

    def statement(depth):
        kinds = ["step"] * (1 + 5 * depth**2) + ["else", "else", "if", "while", "repeat", "elseif"]
        match pick.choice(kinds + ["stop"] * (depth == 0)):
            case "step":
                return f":{label()};\n"
            case "if":
                return f"if ({label()}) then (yes)\n{block(depth)}endif\n"
            case "stop":
                return f"if ({label()}) then (no)\n{block(1)}stop\nelse (yes)\n{block(1)}endif\n"
            case "else":
                return f"if ({label()}) then (yes)\n{block(depth)}else (no)\n{block(depth)}endif\n"
            case "elseif":
                first = f"if ({label()}) then (yes)\n{block(1)}elseif ({label()}) then (yes)\n"
                return f"{first}{block(1)}else (no)\n{block(1)}endif\n"
            case "while":
                return f"while ({label()}) is (yes)\n{block(depth)}endwhile (no)\n:{label()};\n"
        return f"repeat\n{block(depth)}repeat while ({label()}) is (yes) not (no)\n"

    return f"@startuml\nstart\n{''.join(statement(0) for _ in range(4))}stop\n@enduml\n"


def by_mermaid(files):
    script = Path(os.environ["TEXTFLOW_ORACLE"], "node_modules/mermaid/dist/mermaid.min.js")
    render = """async ([text, theme]) => {
        mermaid.initialize({theme, flowchart: {useMaxWidth: false}});
        document.body.style.background = theme == "dark" ? "#333" : "white";
        document.querySelector("div").innerHTML = (await mermaid.render("chart", text)).svg;
    }"""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(device_scale_factor=2, offline=True)
        page.set_default_timeout(0)
        page.set_content("<div style='width: max-content'></div>")
        page.add_script_tag(path=script)
        for number, file in enumerate(files):
            page.evaluate(render, [file.read_text("utf-8"), THEMES[number % len(THEMES)]])
            page.locator("body > div").first.screenshot(path=file.with_suffix(".png"))


def by_graphviz(files):
    for file in files:
        graph = pygraphviz.AGraph(string=file.read_text("utf-8"))
        graph.draw(file.with_suffix(".png"), prog="dot", args="-Gdpi=192")


def by_plantuml(files):
    for file in files:  # a name after @startuml would name the picture
        file.write_text(re.sub("@startuml.*", "@startuml", file.read_text("utf-8")), "utf-8")
    limits = {"PLANTUML_LIMIT_SIZE": "16384", "PLANTUML_SECURITY_PROFILE": "SANDBOX"}
    subprocess.run(["plantuml", "-Sdpi=192", *files], env=os.environ | limits, check=True)


def by_the_kit(files):
    for number, file in enumerate(files):
        theme = "light" if number % 3 else "dark"
        tk.load(file).draw(theme=theme).save(file.with_suffix(".png"))


def by_flowvqa(files):
    for file in files:
        shutil.copy(CORPORA / "flowvqa/images" / f"{file.stem}.png", file.parent)


def draw_missing_sets(folder):
    """Fill `folder` with SET/KEY.txt, the true chart, and KEY.png, KEY.jpg and KEY.half.png."""
    charts = everyday_charts()
    mermaid = {key: chart.to_mermaid() for key, chart in charts.items()}
    flowvqa = json.loads((CORPORA / "flowvqa/test.json").read_text("utf-8"))
    sets = {
        "flowvqa": (by_flowvqa, {key: row["mermaid"] for key, row in flowvqa.items()}),
        "mermaid": (by_mermaid, mermaid),
        "graphviz": (by_graphviz, {key: chart.to_dot() for key, chart in charts.items()}),
        "plantuml": (by_plantuml, {key: activity(key, chart) for key, chart in charts.items()}),
        "kit": (by_the_kit, mermaid),
        "public-mermaid": (by_mermaid, public_sources("mermaid", 60)),
        "public-graphviz": (by_graphviz, public_sources("dot", 30)),
        "public-plantuml": (by_plantuml, public_sources("plantuml", 30)),
    }
    for name, (draw, sources) in sets.items():
        if (folder / name).exists():
            continue
        (folder / name).mkdir(parents=True)
        files = [folder / name / f"{key}.txt" for key in in_hash_order(sources)]
        for file in files:
            file.write_text(sources[file.stem], "utf-8")
        draw(files)
    return list(sets)


def picture(file, variant):
    """The picture of the chart in `file`: as drawn, as a JPEG of quality 75, or at half size."""
    drawn = file.with_suffix(".png")
    changed = file.with_suffix({"png": ".png", "jpeg": ".jpg", "half": ".half.png"}[variant])
    if not changed.exists():
        image = Image.open(drawn).convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        (image.reduce(2) if variant == "half" else image).save(changed, quality=75)
    return changed
