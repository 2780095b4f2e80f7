"""The metastore's client, against loopback servers that misbehave."""

import contextlib
import signal
import socket
import socketserver
import struct
import subprocess
import threading

import pytest
import servers

REPLY, FAULT = 2, 3
STOP = b"\0"


def text(value):
    return struct.pack(">i", len(value)) + value


def names(*values):
    """A result that is a list of strings."""
    return b"\x0f\0\0\x0b" + struct.pack(">i", len(values)) + b"".join(map(text, values)) + STOP


def answer(call, body, kind=REPLY):
    """It repeats the call's method and number."""
    return b"\x80\x01\0" + bytes([kind]) + call[4 : 12 + int.from_bytes(call[4:8], "big")] + body


@contextlib.contextmanager
def server(respond):
    """Yields an address. After the greeting, `respond(connection, call)` has the connection."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                self.request.sendall(answer(self.request.recv(4096), names()))
                respond(self.request, self.request.recv(4096))

    with socketserver.ThreadingTCPServer((servers.LOOPBACK, 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield f"thrift://{servers.LOOPBACK}:{listener.server_address[1]}"
        finally:
            listener.shutdown()


@pytest.fixture
def closed_address():
    with socket.socket() as reserved:
        reserved.bind((servers.LOOPBACK, 0))
        yield f"thrift://{servers.LOOPBACK}:{reserved.getsockname()[1]}"


def stall(connection, call):
    connection.recv(1)


def test_an_answer_may_come_a_byte_at_a_time_from_the_second_address(pail, closed_address):
    def dribble(connection, call):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in answer(call, names(b"b", b"a")):
            connection.sendall(bytes([byte]))

    with server(dribble) as uri:
        uris = f"{closed_address},{uri}"
        assert pail.rows("SHOW DATABASES", "--metastore", uris) == [("a",), ("b",)]


def test_nothing_connects_until_a_name_is_used(pail, closed_address):
    assert pail.value("SELECT 1", "--metastore", closed_address) == 1
    message = pail.error("SELECT * FROM t", "--metastore", closed_address)
    assert closed_address in message and "Connection refused" in message
    assert not pail.warehouse.exists()


def test_a_call_is_sent_three_times_over_connections_that_break(pail):
    calls = []
    with server(lambda connection, call: calls.append(call)) as uri:
        assert "connection was lost" in pail.error("SHOW DATABASES", "--metastore", uri)
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda call: b"HTTP/1.1 400 Bad Request\r\n\r\n", "right port"),
        (lambda call: b"\x15\x03\x03\0\x02\x02\x50", "TLS"),
        (lambda call: b"\x04" + text(b"Invalid status -128"), "Kerberos"),
        (
            lambda call: answer(call, b"\x0b\0\x01" + text(b"No such method") + STOP, FAULT),
            "No such",
        ),
        (lambda call: answer(call, b"\x0c\0\x01\x0b\0\x01" + text(b"denied") + STOP * 2), "denied"),
        (lambda call: answer(call, STOP), "no list"),
        (lambda call: answer(call, b"\x0b\0\0\xff\xff\xff\xff"), "damaged"),
        (lambda call: answer(call, b"\x0c\0\0" * 1000), "damaged"),
        (lambda call: answer(call.replace(b"get_all", b"got_all"), names()), "another call"),
    ],
)
def test_a_wrong_answer_is_named(pail, make, words):
    with server(lambda connection, call: connection.sendall(make(call))) as uri:
        assert words in pail.error("SHOW DATABASES", "--metastore", uri)


def test_a_drop_of_a_table_that_may_not_be_looked_up_gives_the_refusal(pail):
    refusal = b"\x0c\0\x01\x0b\0\x01" + text(b"denied") + STOP * 2
    with server(lambda connection, call: connection.sendall(answer(call, refusal))) as uri:
        message = pail.error("DROP TABLE t", "--metastore", uri)
    assert "refused get_table_req: denied" in message


def test_an_endless_answer_meets_a_limit(pail):
    def flood(connection, call):
        connection.sendall(answer(call, b"\x0b\0\0\x7f\xff\xff\xff"))
        while True:
            connection.sendall(bytes(1 << 20))

    with server(flood) as uri:
        assert "longer than 256 MB" in pail.error("SHOW DATABASES", "--metastore", uri)


def test_a_silent_server_times_out(pail):
    with server(stall) as uri:
        message = pail.error("SET pail.metastore.timeout=1; SHOW DATABASES", "--metastore", uri)
    assert "no answer to get_all_databases within 1 s" in message


def test_ctrl_c_ends_a_wait(pail):
    asked = threading.Event()
    with server(lambda *both: (asked.set(), stall(*both))) as uri:
        process = pail.start("sql", "SHOW DATABASES", "--metastore", uri, stderr=subprocess.PIPE)
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        assert b"cancelled" in process.communicate(timeout=60)[1]
