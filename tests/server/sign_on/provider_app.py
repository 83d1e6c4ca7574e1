"""An OpenID Connect provider made of Authlib's server classes. It prints its port, and serves.

It has one client, and requires PKCE and a nonce. There are no passwords: a POST to `/authorize`
carries the person's claims. `PUT /faults` makes it misbehave, as `Provider.faulty` describes.
"""

import base64
import json
import sys
from dataclasses import dataclass

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, ClientMixin
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oidc.core import (
    AuthorizationCodeMixin,
    AuthorizationSessionMixin,
    OpenIDCode,
    UserInfo,
)
from flask import Flask, request
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server

app = Flask(__name__)
key = RSAKey.generate_key(2048, {"kid": "only"})
codes, people, faults = {}, {}, {}


@dataclass
class Client(ClientMixin):
    id: str
    secret: str
    redirect_uri: str

    def get_client_id(self):
        return self.id

    def get_allowed_scope(self, scope):
        return scope

    def check_redirect_uri(self, redirect_uri):
        return redirect_uri == self.redirect_uri

    def check_client_secret(self, client_secret):
        return client_secret == self.secret

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "client_secret_basic"

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return grant_type == "authorization_code"


class Code(AuthorizationCodeMixin):
    def __init__(self, code, person, asked):
        self.code, self.person, self.asked = code, person, asked
        self.code_challenge, self.code_challenge_method = asked["code_challenge"], "S256"

    def get_redirect_uri(self):
        return self.asked["redirect_uri"]

    def get_scope(self):
        return self.asked["scope"]

    def get_nonce(self):
        return self.asked["nonce"]

    def get_auth_time(self):
        return None


class Session(AuthorizationSessionMixin):
    def __init__(self, person):
        super().__init__()
        self.person = person

    def get_user(self):
        return self.person


class Grant(AuthorizationCodeGrant):
    def save_authorization_code(self, code, asked):
        codes[code] = Code(code, asked.user, dict(asked.payload.data))

    def query_authorization_code(self, code, client):
        return codes.get(code)

    def delete_authorization_code(self, code):
        del codes[code.code]

    def authenticate_user(self, code):
        return code.person


class IdTokens(OpenIDCode):
    def exists_nonce(self, nonce, asked):
        return False

    def get_client_claims(self, client):
        return {"iss": issuer(), "aud": [client.id]}

    def generate_user_info(self, user, scope, claims=None):
        return UserInfo(user).filter(scope)

    def encode_id_token(self, token, asked):
        made = super().encode_id_token(token, asked)
        claims = with_faults("id_token", jwt.decode(made, key).claims)
        if faults.get("signature") == "none":
            parts = (json.dumps(part).encode() for part in ({"alg": "none", "kid": "only"}, claims))
            return "".join(
                base64.urlsafe_b64encode(part).decode().strip("=") + "." for part in parts
            )
        signer = RSAKey.generate_key(2048) if faults.get("signature") == "forged" else key
        return jwt.encode({"alg": "RS256", "kid": "only"}, claims, signer)


def issuer():
    return request.host_url.rstrip("/")


def with_faults(part, values):
    changed = values | faults.get(part, {})
    return {name: value for name, value in changed.items() if value is not None}


def save_token(token, asked):
    people[token["access_token"]] = asked.user


client = Client(*sys.argv[1:])
server = AuthorizationServer(app, {client.id: client}.get, save_token, lambda: KeySet([key]))
server.register_grant(Grant, [IdTokens(require_nonce=True), CodeChallenge()])


@app.put("/faults")
def set_faults():
    faults.clear()
    faults.update(request.json)
    return {}


@app.before_request
def refuse_while_down():
    return ("Back soon.", 503) if faults.get("down") and request.path != "/faults" else None


@app.get("/.well-known/openid-configuration")
def metadata():
    names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
    paths = ("", "/authorize", "/token", "/userinfo", "/keys")
    urls = {name: issuer() + path for name, path in zip(("issuer", *names), paths, strict=True)}
    return with_faults("metadata", urls)


@app.get("/keys")
def keys():
    return {"keys": [key.as_dict(private=False)]}


@app.post("/authorize")
def authorize():
    person = {"sub": "someone"} | json.loads(request.form["claims"])
    grant = server.get_consent_grant(session=Session(person))
    return server.create_authorization_response(grant=grant, grant_user=person)


@app.post("/token")
def token():
    answer = server.create_token_response()
    return with_faults("tokens", answer.json), answer.status_code


@app.get("/userinfo")
def userinfo():
    return with_faults("userinfo", people[request.authorization.token])


listener = make_server("127.0.0.1", 0, app, threaded=True)
print(listener.server_port, flush=True)
listener.serve_forever()
