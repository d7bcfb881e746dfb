"""What a widget shows and is told, for tests without a browser."""

import ipywidgets


def shown(widget):
    """The HTML of every visible part of `widget`, in order."""
    if widget.layout.display == "none":
        return ""
    own = widget.value if isinstance(widget, ipywidgets.HTML) else ""
    return own + "".join(map(shown, getattr(widget, "children", ())))


def upload(lab, name, content):
    """As the browser tells the kernel of a chosen file."""
    file = {"name": name, "type": "", "size": 1, "content": content, "last_modified": 0}
    lab.editor.upload.set_state({"value": [file]})
