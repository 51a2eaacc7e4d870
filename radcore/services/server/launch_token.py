"""Without sign-in, the secret that tells whoever started the server from the machine's other logins."""

import atexit
import html
import secrets
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

_TOKEN = secrets.token_urlsafe(32)
_BROWSER_SECONDS = 120
_presented = threading.Event()


def is_launch_token(text: str) -> bool:
    if matches := secrets.compare_digest(text.encode(), _TOKEN.encode()):
        _presented.set()
    return matches


def launch_address(address: str, port: int) -> str:
    # Never by name: a browser tries localhost on IPv6 first, where another login may listen on the same port.
    host = "127.0.0.1" if address == "localhost" else f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}/?token={_TOKEN}"


def open_in_browser(address: str) -> None:
    """Through a private file that leads there, since every login can read the arguments of a browser's process."""
    # A browser from a snap reads neither the temporary folder nor a hidden one, so the file lies in the home folder.
    with suppress(OSError, RuntimeError):  # the address has been printed
        with tempfile.NamedTemporaryFile(prefix="open-radcore-", suffix=".html", dir=Path.home(), delete=False) as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">'.encode())
        page = Path(file.name)
        atexit.register(page.unlink, missing_ok=True)
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        _presented.wait(_BROWSER_SECONDS)
        page.unlink()
