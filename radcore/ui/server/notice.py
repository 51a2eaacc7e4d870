"""The one page that is shown outside the gate: the way in, or why there is none."""

from pathlib import Path

from starlette.responses import HTMLResponse

from radcore.domain.findings import Refusal

_HERE = Path(__file__).parent


def notice(heading: str, text: str | Refusal, onward: str = "", status: int = 403) -> HTMLResponse:
    """With ``onward``, an address on this server, it offers a sign-in that ends there."""
    import jinja2

    template = jinja2.Template((_HERE / "notice.html").read_text(encoding="utf-8"), autoescape=True)
    pictures = {name: (_HERE.parent / f"{name}.svg").read_text(encoding="utf-8") for name in ("icon", "logo")}
    words = {"refusal" if isinstance(text, Refusal) else "text": text}
    page = template.render(pictures | words, heading=heading, onward=onward)
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})
