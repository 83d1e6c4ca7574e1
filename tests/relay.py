"""`relay.py SOCKET ARGUMENT...` runs skillsync in a fork of the launcher that listens on SOCKET.

It stands in for `python -m skillsync` in a shell script, and starts ten times as fast.
"""

import json
import os
import socket
import sys

if __name__ == "__main__":
    request = {"cwd": os.getcwd(), "arguments": sys.argv[2:], "env": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(sys.argv[1])
        socket.send_fds(channel, [b"."], [0, 1, 2])
        channel.sendall(json.dumps(request).encode() + b"\n")
        _pid, code = channel.makefile().read().split()
    os._exit(int(code))
