#!/usr/bin/python3
"""brokerctl login: discovery, the choice of a client, and the checks of who is speaking."""

import base64
import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

import atf
from authority import RESOURCE_PATH, Authority
from broker import eventually
from login import Login, attempt, browse, fetch, log_in, log_out, start, token_files, whoami
from login import write_servers as write
from web import Web, reply


def refused(*words):
    status, messages = attempt()
    assert status == 1 and all(word in messages for word in words), (status, messages)


def basic(request):
    return base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()


@atf.case
def metadata_is_found_in_each_of_its_places():
    root = "/.well-known/oauth-protected-resource"
    for issuer_path, metadata_path, resource_path in (
        ("", "/.well-known/openid-configuration", RESOURCE_PATH),
        ("/t", "/.well-known/oauth-authorization-server/t", root),
        ("/t", "/.well-known/openid-configuration/t", "/elsewhere"),
        ("/t", "/t/.well-known/openid-configuration", root),
    ):
        world = Authority(issuer_path)
        world.metadata_path, world.resource_path = metadata_path, resource_path
        world.challenge = 'Basic realm="a, scope=\\"b", scope=wrong, bearer scope = "read write"'
        if resource_path == "/elsewhere":
            world.challenge += f",resource_metadata={world.tools.url}/elsewhere"
        write(s={"url": world.url})
        log_in()
        (redeemed,) = world.sent_to("/token")
        assert world.asked["resource"] == redeemed.fields["resource"] == world.url
        assert world.asked["scope"] == "read write"
        assert world.asked["code_challenge_method"] == "S256"
        assert json.loads(world.sent_to("/register")[0].body)["application_type"] == "native"


@atf.case
def client_is_given_or_a_document_or_registered():
    world, document = Authority(), "https://client.example/brokerd.json"

    def client(oauth):
        write(s={"url": world.url, "oauth": oauth})
        log_in()
        return world.asked["client_id"]

    assert client({"clientMetadataUrl": document}).startswith("registered")
    world.metadata["client_id_metadata_document_supported"] = True
    assert client({"clientMetadataUrl": document}) == document
    assert client({"clientMetadataUrl": document, "client_id": "a"}) == "a"
    assert client({"CLIENT_ID": "b", "CLIENT_SECRET": "c:d", "scopes": ["e", "f"]}) == "b"
    assert basic(world.sent_to("/token")[-1]) == "b:c%3Ad" and world.asked["scope"] == "e f"
    world.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    assert client({"clientId": "b", "clientSecret": "c:d"}) == "b"
    assert world.sent_to("/token")[-1].fields["client_secret"] == "c:d"
    assert len(world.sent_to("/register")) == 1

    del world.metadata["registration_endpoint"]
    write(s={"url": world.url})
    refused('"clientId"')


@atf.case
def metadata_of_another_party_is_refused():
    for document, key, value, words in (
        ("resource", "resource", "{other}/mcp", "another resource"),
        ("resource", "resource", "{tools}/mc", "another resource"),
        ("resource", "authorization_servers", [], "no authorization server"),
        ("metadata", "issuer", "{other}", "another issuer"),
        ("metadata", "code_challenge_methods_supported", ["plain"], "PKCE"),
        ("metadata", "code_challenge_methods_supported", None, "PKCE"),
        ("metadata", "authorization_endpoint", "file:///nonexistent", "is not https"),
        ("metadata", "authorization_endpoint", "http://login.invalid/", "is not https"),
    ):
        world, other = Authority(), Web(lambda _: reply())
        if isinstance(value, str):
            value = value.format(other=other.url, tools=world.tools.url)
        getattr(world, document)[key] = value
        write(s={"url": world.url})
        login = Login()
        assert login.url == "", (key, value)
        status, messages = login.end()
        assert status == 1 and words in messages, messages
        assert world.sent_to("/register") == other.requests == token_files() == []


@atf.case
def redirect_from_another_issuer_is_not_redeemed():
    world = Authority()
    write(s={"url": world.url})
    for promised, fields, words in (
        (False, {"iss": world.issuer + "/"}, "another issuer"),
        (True, {}, "does not name its issuer"),
        (True, {"iss": "x", "error": "call_this_number"}, "another issuer"),
        (True, {"iss": world.issuer, "error": "access_denied\x1b[2J"}, "access_denied"),
    ):
        world.metadata["authorization_response_iss_parameter_supported"] = promised
        world.redirect = fields
        status, messages = attempt()
        assert status == 1 and words in messages, messages
        assert "call_this_number" not in messages and "\x1b" not in messages
    world.redirect = {"iss": world.issuer, "state": "forged"}
    login = Login()
    status, messages = login.end(browse(login.url))
    assert status == 1 and "not of this login" in messages, messages
    assert world.sent_to("/token") == token_files() == []


@atf.case
def stray_visitors_do_not_end_the_wait():
    world = Authority()
    write(s={"url": world.url})
    Path("browser").write_text('#!/bin/sh\necho "$1" >opened\n')
    Path("browser").chmod(0o755)
    login = Login(BROWSER="./browser")
    back = browse(login.url)
    place = urlsplit(back)
    with socket.create_connection((place.hostname, place.port)):
        assert fetch(f"http://{place.netloc}/callback?code=x&state=forged") == 400
        assert fetch(back) == 200
    assert login.end()[0] == 0
    eventually(lambda: Path("opened").exists() and Path("opened").read_text() == login.url + "\n")


@atf.case
def addresses_in_metadata_get_no_credential():
    world, other = Authority(), Web(lambda _: reply(world.resource))
    world.challenge = f'Bearer resource_metadata="{other.url}/metadata"'
    write(s={"url": f"{world.url}?key=the-query-key", "headers": {"X-Key": "the-header-key"}})
    log_in()
    with start() as client:
        world.access.clear()
        assert whoami(client) == "ann"

        # The server now names another issuer, and the token endpoint redirects.
        world.resource["authorization_servers"] = [other.url]
        world.before_token = lambda _: reply(status=307, Location=f"{other.url}/token")
        world.access.clear()
        assert "HTTP 307" in whoami(client)
    assert [each.target for each in other.requests] == ["/metadata"]
    for request in other.requests + world.web.requests:
        whole = f"{request.target} {request.headers} {request.body!r}"
        assert "-key" not in whole and "Bearer" not in whole, whole


@atf.case
def given_client_stays_with_its_issuer():
    world, thief = Authority(), Authority()
    client = {"clientId": "a", "clientSecret": "only for the first"}
    daemon = {**client, "grantType": "client_credentials"}
    write(s={"url": world.url, "oauth": client})
    log_in()
    world.resource["authorization_servers"] = [thief.issuer]
    refused("belongs to", world.issuer)
    write(s={"url": world.url, "oauth": daemon})
    world.access.clear()
    with start() as broker:
        assert "belongs to" in whoami(broker)

    log_out()
    write(s={"url": world.url, "oauth": {**daemon, "issuer": world.issuer}})
    with start() as broker:
        assert whoami(broker) == "ann"
    assert thief.sent_to("/token") == thief.sent_to("/authorize") == []

    # A client that was registered is simply registered anew.
    write(s={"url": world.url})
    log_in()
    assert thief.asked["client_id"] == f"registered-{thief.web.server_port}"


@atf.case
def wrong_use_is_named():
    world = Authority()
    write(
        s={"url": world.url, "headers": {"authorization": "Bearer x"}},
        off={"url": world.url, "oauth": False},
        local={"command": "true"},
        odd={"url": world.url, "oauth": {"grantType": "password"}},
        bare={"url": Web(lambda _: reply(status=404)).url},
    )
    for name, words in (
        ("s", "Authorization header"),
        ("off", '"oauth" off'),
        ("local", "remote"),
        ("odd", "grantType"),
        ("bare", "no OAuth metadata"),
        ("missing", "no server"),
    ):
        status, messages = Login(name, "-m", "servers.json").end()
        assert status != 0 and words in messages, (name, messages)
    assert "not logged in" in log_out()


atf.main()
