import select
import socket
import ssl
import stat
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from api_site import NOISE, SECOND_ADDRESS, ServedSite, write_site

from edge_ocr.api.listeners import serving_api
from edge_ocr.credentials import Role, ensure_credentials
from edge_ocr.errors import EdgeOcrError, ProfileError


@pytest.fixture(scope="module")
def opened(tmp_path_factory, eyes):
    with ServedSite(tmp_path_factory.mktemp("site"), eyes, api={"host": SECOND_ADDRESS}) as served:
        served.add("100.00", pictures=True)
        trust = ssl.create_default_context(cafile=served.credentials.certificate_path)
        trust.check_hostname = False
        with httpx.Client(base_url=served.urls[1], verify=trust, trust_env=False) as served.remote:
            yield served


def operations(unit, method):
    paths = unit.client.get("/openapi.json").json()["paths"]
    names = {"reading_id": 1, "meter_id": "main", "camera_id": "front"}
    found = [path.format(**names) for path, methods in paths.items() if method in methods]
    assert len(found) >= 3
    return found


def token_command(site, *arguments):
    command = [sys.executable, "-c", "from edge_ocr.cli.main import main; main()", "token", "--site", site]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


def test_by_default_only_loopback_is_served(unit):
    assert unit.urls == [f"http://127.0.0.1:{unit.client.base_url.port}"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((SECOND_ADDRESS, unit.client.base_url.port))


def test_plain_curl_reads_on_loopback_even_beside_tls(opened):
    paths = ["healthz", "metrics", "", "api/v1/status", "api/v1/meters", "api/v1/readings?after=0&limit=5"]
    for path in paths:
        subprocess.run(
            ["curl", "-sf", "--noproxy", "*", f"{opened.url}/{path}"], check=True, capture_output=True
        )


def test_curl_trusts_the_units_certificate_by_name(opened):
    port = opened.client.base_url.port
    command = ["curl", "-sf", "--noproxy", "*", "--resolve", f"localhost:{port}:{SECOND_ADDRESS}"]
    command += ["--oauth2-bearer", opened.credentials.token(Role.read), f"https://localhost:{port}/healthz"]
    assert subprocess.run(command, capture_output=True).returncode == 60, "untrusted without it"
    trusting = subprocess.run(
        [*command, "--cacert", opened.credentials.certificate_path], capture_output=True
    )
    assert trusting.stdout == b'{"status":"ok"}'


def test_another_address_needs_a_token_for_every_route(opened):
    assert opened.urls[1].startswith("https://")
    for path in operations(opened, "get"):
        assert opened.remote.get(path).status_code == 401
        assert (
            opened.remote.get(path, headers={"Host": "localhost", "X-Forwarded-For": "127.0.0.1"}).status_code
            == 401
        )
        assert opened.remote.get(path, headers=opened.bearer("read")).status_code in (200, 404, 422)
    for path in ("/", "/docs", "/static/page.js"):
        assert opened.remote.get(path).status_code == 200
    for path in ("/static/..%2fguard.py", "/static/..%2fapi/v1/meters"):
        assert opened.remote.get(path).status_code == 404


@pytest.mark.parametrize("header", ["Bearer", "Bearer wrong", "Basic YTpi", b"Bearer \xe9"])
def test_a_wrong_token_is_refused_on_loopback_too(opened, header):
    assert opened.client.get("/api/v1/meters", headers={"Authorization": header}).status_code == 401


def test_every_change_needs_the_admin_token_on_loopback_too(opened):
    for client in (opened.client, opened.remote):
        for path in operations(opened, "post"):
            assert client.post(path).status_code == 401
            as_reader = client.post(path, content=NOISE, headers=opened.bearer("read"))
            assert as_reader.status_code == (200 if path.endswith("photos") else 403)
        assert client.post("/api/v1/read-now", headers=opened.bearer("admin")).status_code == 200


@pytest.mark.parametrize(
    "foreign",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.example"},
    ],
)
def test_another_origin_is_refused_whatever_token_it_has(opened, foreign):
    headers = opened.bearer("admin") | foreign
    for method, path in (("GET", "meters"), ("POST", "read-now"), ("OPTIONS", "read-now")):
        answer = opened.client.request(method, f"/api/v1/{path}", headers=headers)
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers


def test_a_rotated_token_stops_working_at_once(unit):
    old, reader = unit.bearer("admin"), unit.bearer("read")
    new = token_command(unit.site.folder, "admin", "--rotate").stdout.strip()
    assert unit.client.get("/api/v1/access", headers=old).status_code == 401
    assert unit.client.get("/api/v1/access", headers={"Authorization": f"Bearer {new}"}).json() == {
        "role": "admin"
    }
    assert unit.client.get("/api/v1/access", headers=reader).json() == {"role": "read"}
    assert token_command(unit.site.folder).stdout.split() == [
        "read",
        reader["Authorization"][7:],
        "admin",
        new,
    ]


def test_token_makes_nothing_in_a_mistyped_folder(tmp_path):
    assert "is no site" in token_command(tmp_path / "typo").stderr
    assert not (tmp_path / "typo").exists()


def test_credentials_are_private_made_once_and_differ_between_units(tmp_path):
    first, second = (ensure_credentials(write_site(tmp_path / name)) for name in "ab")
    made = {path: path.read_bytes() for path in first.folder.iterdir()}
    ensure_credentials(write_site(tmp_path / "a"))
    assert made == {path: path.read_bytes() for path in first.folder.iterdir()}
    assert len({*made.values(), *(path.read_bytes() for path in second.folder.iterdir())}) == 8
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [first.folder, *made])


@pytest.mark.parametrize("remains", ["", "a"])
def test_a_token_file_that_was_cut_short_lets_nobody_in(unit, remains):
    unit.credentials.token_path(Role.admin).write_text(remains)
    assert (
        unit.client.post(
            "/api/v1/read-now", headers={"Authorization": f"Bearer {remains}".strip()}
        ).status_code
        == 401
    )


def test_tokens_that_cannot_be_read_let_nobody_in(unit):
    admin = unit.bearer("admin")
    unit.credentials.token_path(Role.admin).unlink()
    unit.credentials.token_path(Role.admin).mkdir()
    answer = unit.client.post("/api/v1/read-now", headers=admin)
    assert (answer.status_code, "cannot read its tokens" in answer.text) == (503, True)


def test_a_damaged_key_closes_the_network_and_is_reported(tmp_path, eyes):
    ensure_credentials(write_site(tmp_path)).key_path.write_text("")
    with ServedSite(tmp_path, eyes, api={"host": SECOND_ADDRESS}) as unit:
        assert "for TLS" in unit.get("status")["problems"]["api"]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((SECOND_ADDRESS, unit.client.base_url.port))


def test_the_operators_own_certificate_is_used(tmp_path, eyes):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout own.key -out own.crt"
    )
    names = ["-subj", "/CN=unit", "-addext", f"subjectAltName=IP:{SECOND_ADDRESS}"]
    subprocess.run([*command.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    api = {"host": SECOND_ADDRESS, "certificate_file": "own.crt", "key_file": "own.key"}
    with ServedSite(tmp_path, eyes, api=api) as unit:
        trust = ssl.create_default_context(cafile=tmp_path / "own.crt")
        assert httpx.get(f"{unit.urls[1]}/healthz", verify=trust, trust_env=False).status_code == 401


def test_without_tls_a_token_is_still_needed_and_a_change_asks_for_a_restart(tmp_path, eyes):
    with ServedSite(tmp_path, eyes, api={"host": SECOND_ADDRESS, "tls": False}) as unit:
        assert httpx.get(f"{unit.urls[1]}/api/v1/meters", trust_env=False).status_code == 401
        write_site(tmp_path)
        for _ in range(2):
            unit.runner.submit(list).result()
        assert "restart" in unit.get("status")["problems"]["api"]


def test_a_port_that_is_taken_is_an_error_and_is_never_shared(opened):
    with (
        pytest.raises(EdgeOcrError, match="in use"),
        serving_api(opened.runner, port=opened.client.base_url.port),
    ):
        pass


@pytest.mark.parametrize(
    "api", [{"host": "unit.example"}, {"port": 70000}, {"key_file": "k"}, {"token": "x"}]
)
def test_mistakes_in_the_settings_are_named(tmp_path, api):
    with pytest.raises(ProfileError, match="api"):
        write_site(tmp_path, api=api).load()


@pytest.mark.parametrize("listener", [0, 1], ids=["plain", "tls"])
def test_a_client_that_leaks_connections_loses_its_oldest_and_locks_nobody_out(opened, listener, monkeypatch):
    monkeypatch.setattr("edge_ocr.api.server.MOST_CONNECTIONS", 8)
    client = (opened.client, opened.remote)[listener]
    address = client.base_url.host, client.base_url.port
    with ExitStack() as held:
        bystander, *leaked = (
            held.enter_context(socket.create_connection(address, 10, (source, 0)))
            for source in ["127.0.0.3", *[SECOND_ADDRESS] * 30]
        )
        assert [connection.recv(1) for connection in leaked[:23]] == [b""] * 23
        assert client.get("/healthz", headers=opened.bearer("read")).status_code == 200
        assert select.select([bystander, leaked[-1]], [], [], 0)[0] == [], "neither was closed"
