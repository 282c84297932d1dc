"""A TCP relay on loopback that can be as slow, as late and as fickle as a satellite link."""

import asyncio
import math
import threading
from contextlib import suppress

from support.servers import free_port

PACKET_BYTES = 250


class ThinLink:
    def __init__(self, target, bits_a_second=math.inf, delay=0.0):
        self.port, self.is_up, self.bytes_up = free_port(), True, 0
        self._target, self._bits, self._delay = target, bits_a_second, delay
        self._writers = set()

    def __enter__(self):
        self._loop, self._closing, ready = asyncio.new_event_loop(), asyncio.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=[ready])
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self.drop()
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def drop(self):
        """What is under way is lost."""
        self._loop.call_soon_threadsafe(lambda: [writer.transport.abort() for writer in self._writers])

    def _run(self, ready):
        async def serve():
            server = await asyncio.start_server(self._relay, "127.0.0.1", self.port)
            ready.set()
            await self._closing.wait()
            server.close()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())

    async def _relay(self, from_near, to_near):
        writers = {to_near}
        with suppress(OSError, asyncio.CancelledError):
            if self.is_up:
                from_far, to_far = await asyncio.open_connection("127.0.0.1", self._target)
                writers.add(to_far)
                self._writers |= writers
                ways = [self._carry(from_near, to_far, is_up=True), self._carry(from_far, to_near, is_up=False)]
                await asyncio.wait(map(asyncio.create_task, ways), return_when=asyncio.FIRST_COMPLETED)
        self._writers -= writers
        for writer in writers:
            writer.transport.abort()

    async def _carry(self, reader, writer, is_up):
        def deliver(packet):
            if not writer.is_closing():
                writer.write(packet)

        with suppress(OSError):
            while not writer.is_closing() and (packet := await reader.read(PACKET_BYTES)):
                self.bytes_up += is_up * len(packet)
                await asyncio.sleep(8 * len(packet) / self._bits)
                if self._delay:
                    self._loop.call_later(self._delay, deliver, packet)
                else:
                    deliver(packet)
