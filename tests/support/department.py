"""radcore as docs/deployment.md sets it up: an OpenID Connect provider and a TLS proxy, all on loopback."""

import re
import secrets
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

import tomli_w

from tests.support.browser import dashboard, free_port, serving, settle
from tests.support.needs import program
from tests.support.oidc import provider

_GUIDE = Path(__file__).parents[2] / "docs" / "deployment.md"


def documented(language):
    """The guide's own example, so that what it tells operators to write is what is tested."""
    return re.search(rf"```{language}\n(.*?)```", _GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1]


def certificate_in(folder):
    key, certificate = folder / "radcore.key", folder / "radcore.crt"
    make_certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    command = [program("openssl"), *make_certificate.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


@contextmanager
def proxy(folder, port, upstream_port):
    certificate_in(folder)
    site = documented("nginx").replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8501", f":{upstream_port}")
    spool = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ {spool} {site.replace('/etc/ssl', str(folder))} }}"
    )
    with serving([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"https://localhost:{port}"


@contextmanager
def department(folder, workspace, issuer=None, port=None, **auth):
    """The public address of a dashboard with sign-in. ``auth`` is added to the guide's settings."""
    port, inner_port = port or free_port(), free_port()
    with nullcontext(issuer) if issuer else provider() as issuer, proxy(folder, port, inner_port) as url:
        settings = documented("toml").replace("COOKIE_SECRET", secrets.token_hex()) + "\n" + tomli_w.dumps(auth)
        settings = settings.replace("https://radcore.example.org", url).replace("https://login.example.org", issuer)
        (folder / "sign-in.toml").write_text(settings)
        with dashboard(workspace, "--sign-in", folder / "sign-in.toml", port=inner_port):
            yield url


def sign_in(page, url, email):
    page.goto(url)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("E-mail").fill(email)
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Sign out").wait_for()
    settle(page)
