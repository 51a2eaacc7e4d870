"""A local OpenID Connect provider: the authorisation-code flow, with signed ID tokens."""

import base64
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import RSAKey

_FORM = '<!doctype html><form method="post"><input name="email" aria-label="E-mail"><button>Continue</button></form>'


class _Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        if self.path == "/.well-known/openid-configuration":
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            endpoints |= {"userinfo_endpoint": "userinfo", "end_session_endpoint": "logout"}
            self._answer({"issuer": issuer} | {name: f"{issuer}/{path}" for name, path in endpoints.items()})
        elif self.path.startswith("/common/"):  # as Entra answers for every tenant at once
            self._answer({"issuer": issuer + "/{tenantid}/v2.0", "authorization_endpoint": f"{issuer}/authorize"})
        elif self.path == "/keys":
            self._answer({"keys": [self.server.key.as_dict(private=False)]})
        elif self.path == "/userinfo":
            told = self.server.told[self.headers["Authorization"].removeprefix("Bearer ")]
            self._answer(told, status=told.get("status", 200))
        elif self.path.startswith("/logout"):
            back = dict(parse_qsl(urlsplit(self.path).query))["post_logout_redirect_uri"]
            self._answer("", {"Location": back}, status=303)
        else:
            self._answer(_FORM, {"Content-Type": "text/html"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/token":
            self._give_token(form)
            return
        request, code, now = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex(), int(time.time())
        email, _, changes = form["email"].partition(" ")
        claims = {
            "iss": self.server.issuer,
            "aud": request["client_id"],
            "nonce": request["nonce"],
            "iat": now,
            "exp": now + 3600,
            "sub": email,
            "email": email,
            "email_verified": not email.startswith("unverified"),
        } | json.loads(changes or "{}")
        self.server.told[code] = {"sub": claims["sub"]} | claims.pop("userinfo", {})
        self.server.granted[code] = request, {name: value for name, value in claims.items() if value is not None}
        answer = claims.get("refusal", {"code": code}) | {"state": request["state"]}
        self._answer("", {"Location": f"{request['redirect_uri']}?{urlencode(answer)}"}, status=303)

    def _give_token(self, form):
        request, claims = self.server.granted.pop(form["code"])
        if base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")) != b"radcore:CLIENT_SECRET":
            self._answer({"error": "invalid_client"}, status=401)
        elif create_s256_code_challenge(form["code_verifier"]) != request["code_challenge"]:
            self._answer({"error": "invalid_grant"}, status=400)
        else:
            key = RSAKey.generate_key(2048) if claims.pop("another_key", False) else self.server.key
            token = jwt.encode({"alg": "RS256"}, claims, key)
            self._answer({"access_token": form["code"], "token_type": "Bearer", "id_token": token})

    def log_message(self, *_):
        pass

    def _answer(self, body, headers=None, status=200):
        self.send_response(status)
        for name, value in (headers or {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())


@contextmanager
def provider():
    """Signs anyone in under the address that they type, and vouches for it unless it starts with "unverified".

    JSON after the address changes the claims, where null leaves one out. Its "userinfo" is told only at that
    endpoint, with its "status". Its "refusal" is sent in place of a code, and "another_key" spoils the signature.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Provider) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        server.key, server.granted, server.told = RSAKey.generate_key(2048), {}, {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()
