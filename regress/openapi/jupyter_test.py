#!/usr/bin/python3
"""Drives Jupyter Server by the description that it serves: version 2.0, in YAML."""

import glob
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import atf
from api import call, start_entries, tools
from broker import eventually

TOKEN = "a-token-for-this-test"
PROGRAM = """
local jupyter = tools.api
for _, name in ipairs{"b & c?.txt", "a.txt"} do
  local file = {type = "file", format = "text", content = name}
  jupyter.put_api_contents_path{path = name, body = file}
end
jupyter.patch_api_contents_path{path = "a.txt", body = {path = "renamed.txt"}}
return jupyter.get_api_contents_path{path = "b & c?.txt", format = "text"}.content
"""


def address():
    for file in Path("runtime").glob("jpserver-*.json"):
        if (text := file.read_text()).endswith("}"):
            return json.loads(text)["url"]
    return None


@atf.case
def files_are_saved_read_renamed_and_deleted():
    Path("root").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [sys.executable, "-m", "jupyter_server", "--allow-root", "--no-browser"]
    argv += ["--ip=127.0.0.1", f"--port={port}", "--ServerApp.root_dir=root"]
    argv += ["--FileContentsManager.delete_to_trash=False"]
    places = {"HOME": str(Path.cwd()), "JUPYTER_RUNTIME_DIR": str(Path.cwd() / "runtime")}
    with subprocess.Popen(argv, env={**os.environ, **places, "JUPYTER_TOKEN": TOKEN}) as jupyter:
        try:
            drive(eventually(address))
        finally:
            jupyter.kill()


def drive(url):
    headers = {"Authorization": f"token {TOKEN}"}
    entry = {"openapi": f"{url}api/spec.yaml", "url": url, "headers": headers}
    with start_entries({"api": entry}) as client:
        assert len(tools(client)) > 25
        assert client.value(PROGRAM) == "b & c?.txt"
        assert sorted(glob.glob("*", root_dir="root")) == ["b & c?.txt", "renamed.txt"]
        args = {"path": "renamed.txt"}
        assert call(client, "delete_api_contents_path", args, raw=True)["value"]["status"] == 204
        error = call(client, "get_api_contents_path", args)["error"]
        assert error["data"]["status"] == 404 and "renamed.txt" in error["message"], error


atf.main()
