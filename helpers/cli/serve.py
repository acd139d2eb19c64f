"""`serve`: the simulator on a loopback port, for any program."""

import errno
import socket

import uvicorn

from helpers.language import _
from helpers.simulator.served.app import App

HOST = "127.0.0.1"


def serve(port: int) -> int:
    with listen(port) as listener:
        url = f"http://{HOST}:{listener.getsockname()[1]}/v1"
        address = _("The simulator is at {url}", url=url)
        advice = _(
            "Ask for the model `simulator`, with any key. "
            "Replies come from rules, not from a model. Ctrl-C stops it."
        )
        # One write, since a program may read the first line and close the pipe. It may connect
        # at once, too: its connection waits in the listener's queue.
        print(f"{address}\n{advice}\n", end="", flush=True)
        Server().run([listener])
    return 0


def listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise OSError(_("A port is a number from 0 to 65535, not {port}.", port=port))
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        advice = _("Choose another with --port, or use --port 0 for any free one.")
        if error.errno == errno.EADDRINUSE:
            problem = _("Another program is using port {port}.", port=port)
        else:
            problem = _("Port {port} cannot be opened: {why}.", port=port, why=error.strerror)
        raise OSError(f"{problem} {advice}") from None
    # Without this, each response's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self) -> None:
        config = uvicorn.Config(
            App(self._hang_up),
            http="h11",  # the same parser and loop, whatever else is installed
            loop="asyncio",
            ws="none",
            lifespan="off",
            workers=1,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=600,  # longer than a client's, or we might close as it sends
        )
        super().__init__(config)

    def _hang_up(self, client: tuple[str, int]) -> None:
        for connection in self.server_state.connections:
            if connection.transport.get_extra_info("peername") == client:
                connection.transport.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Wait for no client, since one that was scripted to time out may never leave."""
        for connection in self.server_state.connections:
            connection.transport.abort()
        await super().shutdown(sockets)
