"""Who may use the server, and where its token goes."""

import re
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from drawing import discs
from fastapi.testclient import TestClient

from scalecount.cli.serve import serve
from scalecount.review.folder import ReviewFolder
from scalecount.web.app import create_app

OPEN = {("post", "/api/count"), ("get", "/api/models")}


@pytest.mark.parametrize(("host", "open_routes"), [("127.0.0.1", OPEN), ("0.0.0.0", set())])
def test_every_route_of_the_folder_needs_the_token(folder, host, open_routes):
    client = TestClient(create_app(ReviewFolder(folder), "secret", host), "http://127.0.0.1")
    assert not client.get("/?token=secret").raise_for_status().cookies
    paths = client.get("/openapi.json").json()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods}
    for headers in ({}, {"authorization": "Bearer wrong"}):
        answers = {route: client.request(*route, headers=headers) for route in routes}
        assert {route for route, got in answers.items() if got.status_code != 401} == open_routes
    assert client.get("/api/images", headers={"authorization": "Bearer secret"}).json() == []


def test_a_damaged_model_tells_a_stranger_only_its_name(folder):
    (folder / "scalecount-models/m").mkdir(parents=True)
    (folder / "scalecount-models/m/card.json").write_text('{"training": {"census": {"Ada": 1}}}')
    client = TestClient(create_app(ReviewFolder(folder), "secret"), "http://127.0.0.1")
    reply = client.post("/api/count", files={"file": b"x"}, data={"model": "scalecount-models/m"})
    assert reply.json()["error"].startswith("scalecount-models/m: cannot be loaded;")


def test_the_browser_gets_the_token_from_a_private_file(folder, monkeypatch, capsys):
    opened, is_open = {}, threading.Event()

    def open_browser(address):
        page = Path(url2pathname(urlsplit(address).path))
        opened.update(address=address, text=page.read_text(), mode=page.parent.stat().st_mode)
        is_open.set()

    def run(server, listeners):
        opened["threads"] = server.config.app.state.folder.workspace.hardware.threads
        listeners[0].close()
        is_open.wait(10)

    monkeypatch.delenv("SCALECOUNT_TOKEN", raising=False)
    monkeypatch.setattr("webbrowser.open", open_browser)
    monkeypatch.setattr("uvicorn.Server.run", run)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    serve(folder, port=0, threads=3)
    token = re.search(r"token=(\S{20,})", capsys.readouterr().out)[1]
    assert (token in opened["text"], token in opened["address"]) == (True, False)
    assert (opened["mode"] & 0o077, opened["threads"]) == (0, 3)


def test_the_page_sets_no_cookie_and_says_when_it_lacks_the_token(folder, address, open_tab):
    discs((320, 240), []).save(folder / "a.png")
    tab = open_tab(address)
    assert ("token" in tab.page.url, tab.page.context.cookies()) == (False, [])
    tab.page.evaluate("localStorage.clear()")
    tab.click("a", (50, 50))
    tab.says("notice", "open the address that it printed")
    tab.page.context.new_page().goto(address)
    assert len(tab.points()) == 1
