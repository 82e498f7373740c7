"""The first program in a new network namespace: `namespace.py CHANNEL PORT COMMAND...`.

It brings loopback up, binds the model's port there, hands that socket to the test, and becomes the command.
"""

import fcntl
import os
import signal
import socket
import struct
import sys

SET_FLAGS, UP = 0x8914, 0x1

channel, port, *command = sys.argv[1:]
with socket.socket() as server, socket.socket(fileno=int(channel)) as test:
    fcntl.ioctl(server, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    server.bind(("127.0.0.1", int(port)))
    socket.send_fds(test, [b"socket"], [server.fileno()])
    test.recv(1)  # the test closes its end when the model is ready
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp(command[0], command)
