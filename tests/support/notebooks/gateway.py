"""What stands between a user and a Jupyter server: TLS, and a network that fails."""

import asyncio
import threading
from contextlib import suppress

from clouds.certificates import server_context


def abort(writer):
    with suppress(AttributeError):  # Python 3.11's, for TLS that has been closed
        writer.transport.abort()


class Gateway:
    """Passes TLS connections on to a loopback port, and is an HTTP proxy on `proxy_port`.

    `meddle` sees each block that a client sends. It may give other bytes to pass on, or a Reply.
    """

    class Reply(bytes):
        """Goes to the client instead, and ends its connection; an empty one only cuts it."""

    def __init__(self, server_port, ca_file):
        self.server_port, self.context = server_port, server_context(ca_file)
        self.meddle = lambda block: block
        self.loses_reply_to = lambda block: False
        self.tunnels = []  # the heads of the requests to the proxy
        self.writers = set()
        self.tasks = set()  # the loop holds them only weakly
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)

    def __enter__(self):
        self.thread.start()
        self.listeners = [
            self.run(asyncio.start_server(self.serve, "127.0.0.1", 0, ssl=self.context)),
            self.run(asyncio.start_server(self.tunnel, "127.0.0.1", 0)),
        ]
        self.port, self.proxy_port = (s.sockets[0].getsockname()[1] for s in self.listeners)
        return self

    def __exit__(self, *_):
        async def close():
            for listener in self.listeners:
                listener.close()
            for writer in self.writers:
                abort(writer)
            await asyncio.gather(*self.tasks, return_exceptions=True)

        self.run(close())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(30)

    def cut_all(self):
        async def cut():
            for writer in self.writers:
                abort(writer)
            return len(self.writers)

        return self.run(cut())

    async def serve(self, reader, writer):
        is_lost = False

        def up(block):
            nonlocal is_lost
            is_lost = is_lost or self.loses_reply_to(block)
            return self.meddle(block)

        await self.join(reader, writer, self.server_port, up, lambda b: b"" if is_lost else b)

    async def tunnel(self, reader, writer):
        self.tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await self.join(reader, writer, self.port, bytes, bytes)

    async def join(self, reader, writer, port, up, down):
        async def pump(source, target, change):
            try:
                while block := change(await source.read(1 << 16)):
                    if isinstance(block, self.Reply):
                        writer.write(block)
                        while await source.read(1 << 16):  # a reset could overtake the reply
                            pass
                        break
                    target.write(block)
                    await target.drain()
            except OSError:
                pass
            writer.close()
            far_writer.close()

        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        except OSError:
            writer.close()
            return
        self.tasks.add(asyncio.current_task())
        self.writers |= {writer, far_writer}
        await asyncio.gather(pump(reader, far_writer, up), pump(far_reader, writer, down))
        self.writers -= {writer, far_writer}
