"""Runs under Wine as `git.exe` or `sh.exe`, and has the relay run Linux's program in its place."""

import _socket
import _thread
import marshal
import msvcrt
import nt
import sys


def forward(program, port, token):
    """It imports only built-in modules, because a command may start git a hundred times."""
    link = _socket.socket()
    link.connect(("127.0.0.1", port))
    link.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)

    def send(data):
        link.sendall(len(data).to_bytes(4) + data)

    def receive(size):
        data = b""
        while len(data) < size:
            data += link.recv(size - len(data)) or nt._exit(255)
        return data

    def send_input():
        try:
            while data := nt.read(0, 65536):
                send(data)
        except OSError:
            pass
        send(b"")

    for stream in range(3):
        msvcrt.setmode(stream, nt.O_BINARY)
    link.sendall(token)
    send(marshal.dumps((program, sys.argv[1:], nt.getcwd(), nt.environ)))
    _thread.start_new_thread(send_input, ())
    while True:
        stream, number = receive(1)[0], int.from_bytes(receive(4))
        if not stream:
            nt._exit(number)
        data = receive(number)
        while data:
            data = data[nt.write(stream, data) :]
