"""Adds up the workers' gradients. As a program, starts the workers: peers.py COUNT SCRIPT ARG..."""

import os
import socket
import subprocess
import sys
from multiprocessing.connection import Connection


class Peers:
    def __init__(self):
        self.rank = int(os.environ.get("RANK", "0"))
        self.count = int(os.environ.get("WORLD_SIZE", "1"))
        self.links = [Connection(int(fd)) for fd in os.environ.get("PEER_LINKS", "").split()]

    def add_up(self, values):
        if self.rank > 0:
            self.links[0].send(values)
            return self.links[0].recv()
        for link in self.links:
            values = [mine + theirs for mine, theirs in zip(values, link.recv(), strict=True)]
        for link in self.links:
            link.send(values)
        return values


def launch(count, command):
    pairs = [[end.detach() for end in socket.socketpair()] for _ in range(count - 1)]
    workers = []
    for rank in range(count):
        links = [pairs[rank - 1][1]] if rank else [pair[0] for pair in pairs]
        env = {"RANK": str(rank), "WORLD_SIZE": str(count), "PEER_LINKS": " ".join(map(str, links))}
        workers.append(
            subprocess.Popen([sys.executable, *command], env=os.environ | env, pass_fds=links)
        )
        for link in links:
            os.close(link)
    return [worker.wait() for worker in workers][0]


if __name__ == "__main__":
    sys.exit(launch(int(sys.argv[1]), sys.argv[2:]))
