"""A real OpenID Connect provider, Debian's Glewlwyd, under TLS on loopback."""

import secrets
import shutil
import sqlite3
import ssl
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
from joserfc.jwk import RSAKey

from tests.support.browser import free_port, serving
from tests.support.department import certificate_in
from tests.support.needs import program

PASSWORD = "a made-up password"
_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_SETTINGS = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
login_url="login.html"
api_prefix="api"
static_files_path="{folder}/pages/"
static_files_mime_types=({{extension=".html"; mime_type="text/html"}}, {{extension=".css"; mime_type="text/css"}},
  {{extension=".js"; mime_type="text/javascript"}}, {{extension=".json"; mime_type="application/json"}})
log_mode="console"
log_level="ERROR"
use_secure_connection=true
secure_connection_key_file="{key}"
secure_connection_pem_file="{certificate}"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
hash_algorithm="SHA512"
database={{type="sqlite3"; path="{folder}/provider.sqlite"}}
"""


@contextmanager
def glewlwyd(folder, redirect_uri, people):
    """Gives its issuer and its certificate. ``people`` maps each user name to an address and whether it is verified."""
    command, port = program("glewlwyd"), free_port()
    url = f"https://localhost:{port}"
    shutil.copytree("/usr/share/glewlwyd/webapp", folder / "pages", ignore=shutil.ignore_patterns("config.json"))
    shutil.copy("/usr/share/glewlwyd/templates/config.json", folder / "pages")
    with closing(sqlite3.connect(folder / "provider.sqlite")) as db, db:
        db.executescript(_SCHEMA.read_text())
        format_of_verified = (
            """json_set(gumi_parameters, '$."data-format".verified', json('{"read":true,"write":true}'))"""
        )
        db.execute(f"UPDATE g_user_module_instance SET gumi_parameters = {format_of_verified}")
        db.execute("UPDATE g_scope SET gs_password_required = 1 WHERE gs_name = 'openid'")
    key, certificate = certificate_in(folder)
    (folder / "conf").write_text(_SETTINGS.format(port=port, url=url, folder=folder, key=key, certificate=certificate))
    trust = ssl.create_default_context(cafile=certificate)
    with serving([command, "-c", folder / "conf"], port):
        with httpx.Client(base_url=f"{url}/api", verify=trust, trust_env=False) as admin:
            for path, body in _set_up(f"{url}/api/oidc", redirect_uri, people):
                answer = admin.post(path, json=body)
                assert answer.is_success, (path, answer.text)
        yield f"{url}/api/oidc", certificate


def _set_up(issuer, redirect_uri, people):
    yield "/auth/", {"username": "admin", "password": "password"}  # of the new database above
    key = RSAKey.generate_key(2048)
    verified = {"name": "email_verified", "user-property": "verified", "type": "boolean", "mandatory": True}
    parameters = {
        "iss": issuer,
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key.as_pem(private=True).decode(),
        "cert": key.as_pem(private=False).decode(),
        "auth-type-code-enabled": True,
        "pkce-allowed": True,
        "pkce-required": True,
        "email-claim": "mandatory",
        "claims": [verified | {"boolean-value-true": "yes", "boolean-value-false": "no"}],
        "session-management-allowed": True,
        "session-cookie-name": f"SID_{secrets.token_hex(4)}",
        "session-cookie-expiration": 3600,
    }
    yield "/mod/plugin/", {"module": "oidc", "name": "oidc", "display_name": "OIDC", "parameters": parameters}
    client = {"client_id": "radcore", "name": "radcore", "confidential": True, "password": "CLIENT_SECRET", "scope": []}
    returns = {"redirect_uri": [redirect_uri], "post_logout_redirect_uris": redirect_uri}
    flow = {"authorization_type": ["code"], "token_endpoint_auth_method": ["client_secret_basic"]}
    yield "/client/", client | returns | flow
    for name, (email, is_verified) in people.items():
        person = {"username": name, "password": PASSWORD, "email": email, "scope": ["openid", "g_profile"]}
        yield "/user/", person | ({"verified": "yes"} if is_verified else {})
