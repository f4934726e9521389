"""`watermark-lab app`."""

from __future__ import annotations

import os
import secrets
import signal
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from watermark_lab.errors import InputError


@click.command("app")
@click.option("--port", type=click.IntRange(0, 65535), default=7860, show_default=True, help="0 takes any free one.")
@click.option("--lan", is_flag=True, help="Also serve your local network, to whoever has the secret address.")
def command(port: int, lan: bool) -> None:
    """Restore, stamp, emboss and read in a web page on this machine. Ctrl+C ends it."""
    secret = secrets.token_urlsafe(16) if lan else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the files are deleted then too
    with (
        socket.create_server(("" if lan else "127.0.0.1", port)) as listener,
        tempfile.TemporaryDirectory(prefix="watermark-lab-") as folder,
        suppress(KeyboardInterrupt),
    ):
        os.environ["GRADIO_TEMP_DIR"] = str(Path(folder).resolve())  # Gradio reads it on import.
        try:
            import uvicorn

            from watermark_lab.app.server import create_app
        except ModuleNotFoundError as error:
            raise InputError(f"{error.name} is missing: pip install 'watermark-lab[app]'") from error

        app = create_app(secret)
        ending = f":{listener.getsockname()[1]}/" + (f"?secret={secret}" if secret else "")
        click.echo(f"http://127.0.0.1{ending}")
        if lan:
            _show_to_phones(ending)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _show_to_phones(ending: str) -> None:
    import psutil
    import segno

    for name, addresses in psutil.net_if_addrs().items():
        for one in addresses:
            if one.family == socket.AF_INET and not one.address.startswith("127."):
                click.echo(f"\nOn {name}: http://{one.address}{ending}")
                segno.make(f"http://{one.address}{ending}").terminal(compact=True)
    click.echo()  # which also flushes the last code
