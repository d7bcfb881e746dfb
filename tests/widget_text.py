"""What a widget shows, for tests without a browser."""

import ipywidgets


def shown(widget):
    """The HTML of every visible part of `widget`, in order."""
    if widget.layout.display == "none":
        return ""
    own = widget.value if isinstance(widget, ipywidgets.HTML) else ""
    return own + "".join(map(shown, getattr(widget, "children", ())))
