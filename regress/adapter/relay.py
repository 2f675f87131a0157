"""Plays a stdio server by handing its input and output to the test, and exits when told."""

import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as test:
    test.connect(sys.argv[1])
    socket.send_fds(test, [b"."], [0, 1])
    os._exit(int(test.recv(8) or 0))
