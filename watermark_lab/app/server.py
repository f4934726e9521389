"""The page, and who may reach it."""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable

import gradio as gr
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import PlainTextResponse, RedirectResponse

from watermark_lab.app import prints, protect, restore

UPLOAD_LIMIT = "200mb"

_COOKIE = "watermark-lab"
_SWEEP_SECONDS, _KEPT_SECONDS = 600, 4 * 3600


def create_app(secret: str | None = None) -> FastAPI:
    """Files are kept and served in $GRADIO_TEMP_DIR alone. Without a `secret`, it answers only to loopback names."""
    # Files go by their age, not when a page disconnects: a phone does that whenever its screen locks.
    with gr.Blocks(
        title="watermark-lab", analytics_enabled=False, delete_cache=(_SWEEP_SECONDS, _KEPT_SECONDS)
    ) as page:
        for name, tab in (("Restore", restore), ("Protect", protect), ("Prints", prints)):
            with gr.Tab(name):
                tab.build()

    app = FastAPI(openapi_url=None)
    app.middleware("http")(_refusing_addresses)
    if secret:
        app.middleware("http")(_asking_for(secret))
    else:  # Or a web site could point a name of its own at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # nothing to download
    return gr.mount_gradio_app(
        app, page, "/", theme=theme, max_file_size=UPLOAD_LIMIT, footer_links=[], run_history=False, ssr_mode=False
    )


async def _refusing_addresses(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Gradio would fetch and serve any web address that is given in place of a file."""
    return PlainTextResponse("File not allowed.", 403) if "://" in request.scope["path"] else await answer(request)


def _asking_for(secret: str) -> Callable[..., Awaitable[Response]]:
    def is_secret(given: str) -> bool:
        return secrets.compare_digest(given.encode(), secret.encode())

    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if is_secret(request.query_params.get("secret", "")):
            response = RedirectResponse("/")
            response.set_cookie(_COOKIE, secret, httponly=True)
            return response
        if is_secret(request.cookies.get(_COOKIE, "")):
            return await answer(request)
        return PlainTextResponse("Open the whole address that watermark-lab printed, or scan its QR code.", 403)

    return guard
