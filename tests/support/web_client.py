"""Plain HTTP requests to a server on loopback."""

import http.client
import json
from contextlib import closing
from types import SimpleNamespace


def request(port, method, path, token=None, body=None, headers=None, tls=None):
    headers = dict(headers or {})
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if tls:
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=tls)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    with closing(connection):
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        data = response.read()
    is_json = data and response.headers["Content-Type"] == "application/json"
    return SimpleNamespace(status=response.status, headers=response.headers, data=data,
                           json=json.loads(data) if is_json else None)


def call(port, method, token=None, message=None, headers=None, tls=None):
    return request(port, "POST", f"/api/v1/{method}", token, json.dumps(message or {}),
                   {"Content-Type": "application/json", **(headers or {})}, tls)
