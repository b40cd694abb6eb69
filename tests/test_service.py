import base64
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from huggingface_hub import InferenceClient

from modeling_mimic.inference.inputs import sample_photo

from .support import save, server

PHOTO = Path(sample_photo()).read_bytes()
ENCODED = base64.b64encode(PHOTO).decode()
# The process notes each connection that it tries.
_WATCHED = "sys.addaudithook(lambda name, _: name in ('socket.connect', 'socket.getaddrinfo') and open({!r}, 'a'))"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def client(home):
    watched = _WATCHED.format(str(home / "a connection"))
    with server("serve", "--max-mb", 3, before=watched, HOME=home, TMPDIR=home, MIMIC_FER_CACHE=home) as service:
        assert {link.laddr.ip for link in service.net_connections() if link.status == "LISTEN"} == {"127.0.0.1"}
        yield httpx.Client(base_url=service.address, timeout=60, trust_env=False)
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_each_form_of_upload_gives_the_command_lines_json(client, cli):
    row = json.loads(cli("predict", "sample", "--json")[1])
    for sent in (
        {"content": PHOTO},
        {"json": {"inputs": ENCODED}},
        {"json": {"inputs": f"data:image/jpeg;base64,{ENCODED}"}},
    ):
        assert client.post("/predict", **sent).json() == row | {"source": "<image 0>"}
    padded = {"file": ("é <b>.jpg", PHOTO + bytes(2_000_000))}
    assert client.post("/predict", files=padded).json() == row | {"source": "é <b>.jpg"}


def test_the_hubs_client_works_against_it(client, portrait, tmp_path):
    hub, scores = (
        InferenceClient(str(client.base_url)),
        client.post("/predict", content=PHOTO).json()["faces"][0]["scores"],
    )
    ranked = sorted(scores.items(), key=lambda each: -each[1])
    assert [(each.label, each.score) for each in hub.image_classification(PHOTO)] == ranked
    assert [(each.label, each.score) for each in hub.image_classification(PHOTO, top_k=2)] == ranked[:2]
    assert hub.image_classification(save(tmp_path / "blank.png", portrait * 0)) == []


@pytest.mark.parametrize("route", ["/", "/predict"])
@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ({"content": b""}, 400, "empty"),
        ({"content": PHOTO[:9000]}, 400, "damaged"),
        ({"content": sample_photo()}, 400, "not an image"),
        ({"json": {"inputs": sample_photo()}}, 400, "no address or path"),
        ({"json": {"inputs": "http://127.0.0.1/a.jpg"}}, 400, "no address or path"),
        ({"json": {"inputs": ENCODED, "parameters": {"top_k": 0}}}, 400, "top_k"),
        ({"json": [1]}, 400, "must be"),
        ({"content": "{", "headers": {"content-type": "application/json"}}, 400, "must be"),
        ({"content": "x", "headers": {"content-type": "multipart/form-data"}}, 400, "form"),
        ({"content": "x", "headers": {"content-type": "multipart/form-data; boundary=b"}}, 400, "form"),
        ({"files": {"note": (None, "text")}}, 400, "no file"),
        ({"files": [("a", PHOTO), ("b", PHOTO)]}, 400, "many files"),
        ({"content": [bytes(1_000_000)] * 4}, 413, "limit of 3 MB"),
        ({"content": PHOTO, "headers": {"origin": "https://example.org"}}, 403, "own machine"),
        ({"content": PHOTO, "headers": {"host": "example.org"}}, 403, "own machine"),
    ],
)
def test_each_refusal_names_its_cause_and_the_next_request_works(client, route, sent, status, cause):
    reply = client.post(route, **sent)
    assert reply.status_code == status and cause in reply.json()["error"]
    assert client.post(route, content=PHOTO).status_code == 200


def test_a_body_that_states_too_large_a_size_is_refused_before_it_is_sent(client):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/predict", headers={"Content-Length": str(10**12)})
    assert connection.getresponse().status == 413
    connection.close()


def test_clients_at_once_each_get_their_own_answer(client):
    def ask(number):
        return client.post("/predict", files={"file": (f"{number}.jpg", PHOTO)}).json()

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(ask, range(8)))
    assert replies == [replies[0] | {"source": f"{number}.jpg"} for number in range(8)]


def test_it_describes_itself_without_the_internet(client):
    assert client.get("/health").json()["status"] == "ok"
    assert set(client.get("/openapi.json").json()["paths"]) == {"/", "/predict", "/health"}
    assert "POST /predict" in (page := client.get("/docs").text) and "//" not in page


def test_a_port_that_is_taken_is_one_line(client, cli):
    status, _, error = cli("serve", "--port", client.base_url.port)
    assert status == 1 and "cannot listen" in error
