"""The page's files, put together into one document whose policy lets it reach nothing but its own server."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from leadline.dashboard.answers import as_json
from leadline.errors import needs_extra
from leadline.plots.drawing import TEMPLATES

SCRIPTS = ("common.js", "figures.js", "trials.js", "main.js")


def plotly_script() -> str:
    with needs_extra("plots", "The report or dashboard"):
        return (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")


def document(title: str, answers: dict[str, Any], live: bool) -> str:
    """The page with the `answers` that it may use without asking. A live one fetches the others, and Plotly."""

    def read(name: str) -> str:
        return (files("leadline.dashboard") / "page" / name).read_text("utf-8")

    inline = ["".join(map(read, SCRIPTS)), *([] if live else [plotly_script()])]
    allowed = " ".join(f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" for script in inline)
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; img-src data: blob:;"
        f" script-src {allowed}"
    )
    return Template(read("index.html")).substitute(
        title=escape(title),
        policy=policy + " 'self'; connect-src 'self'" * live,
        style=read("style.css"),
        data=as_json({"live": live, "templates": TEMPLATES, "answers": answers}),
        scripts="".join(f"<script>{script}</script>" for script in inline) + '<script src="plotly.js"></script>' * live,
    )
