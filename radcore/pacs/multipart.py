"""The parts of a multipart reply, as they arrive.

dicomweb-client gives parsed data sets and not the archive's own bytes, and takes a reply that was cut short for whole.
"""

from collections.abc import Iterable, Iterator
from email.message import Message

from radcore.pacs.connection import broken, not_dicomweb

_BLANK_LINE = b"\r\n\r\n"


def parts_of(content_type: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    header = Message()
    header["Content-Type"] = content_type
    if header.get_content_type() != "multipart/related" or not (boundary := header.get_boundary()):
        raise not_dicomweb()
    delimiter = b"\r\n--" + boundary.encode("latin-1")
    data, searched, in_part = bytearray(b"\r\n"), 0, False
    for chunk in chunks:
        data += chunk
        while (end := data.find(delimiter, searched)) >= 0:
            if in_part and (start := data.find(_BLANK_LINE, 0, end)) >= 0:
                with memoryview(data) as view:
                    part = bytes(view[start + len(_BLANK_LINE) : end])
                yield part
            del data[: end + len(delimiter)]
            searched, in_part = 0, True
        if in_part and data.startswith(b"--"):
            return
        searched = max(len(data) - len(delimiter), 0)
    raise broken()
