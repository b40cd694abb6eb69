"""The part of the Hub's HTTP interface that pushing and loading use, on loopback."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import yaml


class Hub(ThreadingHTTPServer):
    TOKEN = "hf_standintoken"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.blobs = {}, {}
        self.refusal = None  # a status with which to answer every write

    def add(self, name, private, files=None):
        return self.repositories.setdefault(name, {"private": private, "files": files or {}, "commits": 0})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        path = self.path.partition("?")[0]
        found = re.fullmatch(r"(/api/models)?/([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", path)
        repository = self.server.repositories.get(found[2]) if found else None
        if not repository or (repository["private"] and Hub.TOKEN not in self.headers.get("Authorization", "")):
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        files, sha = repository["files"], f"{repository['commits']:040x}"
        if found[3] == "tree":
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in files.items()
            ]
            return self.reply([] if found[4] else tree)
        if found[1]:
            siblings = [{"rfilename": name} for name in files]
            return self.reply({"id": found[2], "sha": sha, "private": repository["private"], "siblings": siblings})
        if found[4] not in files:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=sha)
        self.reply(files[found[4]], X_Repo_Commit=sha, ETag=f'"{hashlib.sha256(files[found[4]]).hexdigest()}"')

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.reply({})

    def do_POST(self):
        body, hub = self.body(), self.server
        if self.path.endswith("/validate-yaml"):
            return self.validate(body)
        if hub.refusal or Hub.TOKEN not in self.headers.get("Authorization", ""):
            return self.reply({"error": "refused"}, hub.refusal or 401)
        if "/commit/" in self.path:
            return self.commit("/".join(self.path.split("/")[3:5]), map(json.loads, body.splitlines()))
        request = json.loads(body)
        if self.path.endswith("/repos/create"):
            name = f"{request['organization']}/{request['name']}"
            hub.add(name, private=bool(request.get("private")) or request.get("visibility") == "private")
            return self.reply({"url": f"{hub.url}/{name}"})
        if "/preupload/" in self.path:
            modes = [
                {**file, "uploadMode": "lfs" if file["size"] > 50_000 else "regular", "shouldIgnore": False}
                for file in request["files"]
            ]
            return self.reply({"files": modes})
        if self.path.endswith("/batch"):
            actions = [
                {**blob, "actions": {"upload": {"href": f"{hub.url}/blob/{blob['oid']}"}}}
                for blob in request["objects"]
            ]
            return self.reply({"objects": actions})
        self.reply({})

    def validate(self, body):
        card = json.loads(body)["content"] if body.startswith(b"{") else parse_qs(body.decode())["content"][0]
        metadata = yaml.safe_load(card.removeprefix("---").split("\n---")[0]) or {}
        ids = [result["dataset"]["type"] for model in metadata.get("model-index", []) for result in model["results"]]
        bad = [name for name in ids if not re.fullmatch(r"(?:[\w-]+/)?[\w.-]+", name, re.ASCII)]
        self.reply({"errors": [{"message": f"{name} is no valid id"} for name in bad]}, 400 if bad else 200)

    def commit(self, name, lines):
        repository = self.server.repositories[name]
        for line in lines:
            key, value = line["key"], line["value"]
            if key == "deletedFile":
                del repository["files"][value["path"]]
            elif key != "header":
                content = base64.b64decode(value["content"]) if key == "file" else self.server.blobs[value["oid"]]
                repository["files"][value["path"]] = content
        repository["commits"] += 1
        sha = f"{repository['commits']:040x}"
        self.reply({"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha})
