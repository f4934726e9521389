"""The page, and who may reach it."""

from __future__ import annotations

import os
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path

import gradio as gr
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import PlainTextResponse, RedirectResponse

from watermark_lab.app import prints, protect, restore
from watermark_lab.app.visit import forget

UPLOAD_LIMIT = "200mb"

_COOKIE = "watermark-lab"
_SWEEP_SECONDS, _KEPT_SECONDS = 600, 4 * 3600


def create_app(folder: Path, secret: str | None = None) -> FastAPI:
    """Files are kept in, and served from, `folder` alone. Without a `secret`, it answers only to loopback names."""
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    with gr.Blocks(
        title="watermark-lab", analytics_enabled=False, delete_cache=(_SWEEP_SECONDS, _KEPT_SECONDS)
    ) as page:
        for name, tab in (("Restore", restore), ("Protect", protect), ("Prints", prints)):
            with gr.Tab(name):
                tab.build()
        page.unload(forget)

    app = FastAPI(openapi_url=None)
    if secret:
        app.middleware("http")(_asking_for(secret))
    else:  # Or a web site could point a name of its own at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # nothing to download
    return gr.mount_gradio_app(
        app, page, "/", theme=theme, max_file_size=UPLOAD_LIMIT, footer_links=[], run_history=False, ssr_mode=False
    )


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
