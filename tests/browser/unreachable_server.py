"""`tilescope serve`, which takes any `--host` at its word, but whose sockets listen on loopback alone."""

import socket
import sys

from tilescope import cli

bind = socket.socket.bind
socket.socket.bind = lambda listener, address: bind(listener, ("127.0.0.1", address[1]))
sys.exit(cli.main())
