"""What the server does as it starts."""

import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.services.ingest.staging import data_roots
from radcore.services.server.compiling import compile_in_background
from radcore.services.server.exposure import require_own_address
from radcore.services.server.housekeeping import keep_data_out_of_logs, keep_tidying
from radcore.services.server.launch_token import launch_address, open_in_browser
from radcore.services.server.sign_ins import notes_for_operator
from radcore.ui.drafts import erase_abandoned_drafts
from radcore.ui.server.credentials import configured_sign_in


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    st.set_option("logger.enableRich", False)  # rich prints an exception's text, past the log
    keep_data_out_of_logs()
    keep_tidying(erase_abandoned_drafts)
    compile_in_background()
    try:
        _announce()
    except Refusal as refusal:  # the gate gives every request the same answer
        print(f"Error: {refusal}", file=sys.stderr)
    yield


def _announce() -> None:
    if settings := configured_sign_in():
        print(settings.address, flush=True)
        for note in notes_for_operator(has_data_roots=bool(data_roots())):
            print(note, file=sys.stderr)
        return
    require_own_address(st.get_option("server.address"))
    address = launch_address(st.get_option("server.address"), st.get_option("server.port"))
    print("radcore is running at this address, which is for you alone. Ctrl+C stops it.", file=sys.stderr)
    print(address, flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=open_in_browser, args=(address,), daemon=True).start()
