"""What a signed-in browser may do lasts only as long as its sign-in."""

import asyncio
from contextlib import suppress
from functools import partial

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketClose, WebSocketDisconnect

from radcore.services.server.sign_ins import SignIn, find_sign_in

_WATCH_PATH = "/auth/watch"
_CHECK_SECONDS = 0.5


def while_signed_in(app: ASGIApp, sign_in: SignIn) -> ASGIApp:
    """From the moment that the sign-in ends nothing passes either way, and the socket or transfer is then cut."""

    async def stall_if_ended() -> None:
        if not sign_in.is_live:
            await asyncio.Future()

    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        # A page that follows a job runs again by itself, so only what a person does or sends counts as use.
        is_use = scope["path"] == _WATCH_PATH if scope["type"] == "websocket" else scope["method"] in ("POST", "PUT")
        last_sent = ""

        async def checked_receive() -> Message:
            message = await receive()
            await stall_if_ended()
            if is_use and message["type"] in ("websocket.receive", "http.request"):
                sign_in.note_use()
            return message

        async def checked_send(message: Message) -> None:
            nonlocal last_sent
            await stall_if_ended()
            if message.get("more_body"):  # a long download
                sign_in.note_use()
            last_sent = message["type"]
            await send(message)

        answer = partial(_listen, sign_in) if scope["path"] == _WATCH_PATH else app
        work = asyncio.ensure_future(answer(scope, checked_receive, checked_send))
        try:
            while not work.done() and find_sign_in(sign_in.key):
                await asyncio.wait([work], timeout=_CHECK_SECONDS)
        finally:
            work.cancel()
        with suppress(asyncio.CancelledError):
            await work
            return
        with suppress(OSError, RuntimeError):  # the browser may have left first
            if scope["type"] == "websocket":
                await WebSocketClose()(scope, receive, send)
            elif not last_sent:
                await PlainTextResponse("Your sign-in has ended.", 403)(scope, receive, send)

    return watched


async def _listen(sign_in: SignIn, scope: Scope, receive: Receive, send: Send) -> None:
    """The other end of ``sign_in.js``, which says when someone is at the page and learns when to clear it."""
    # A tab that slept may wake under the next person's sign-in, with the last one's page still on it.
    is_own = HTTPConnection(scope).query_params.get("sign-in", sign_in.id) == sign_in.id
    if scope["type"] == "http":
        await Response(None, 200 if is_own else 403, {"Cache-Control": "no-store"})(scope, receive, send)
        return
    socket = WebSocket(scope, receive, send)
    if not is_own:
        await socket.close()
        return
    await socket.accept()
    with suppress(WebSocketDisconnect):
        while True:
            await socket.receive_text()
