"""A Detection2DArray in its wire format, CDR.

A frame holds a thousand boxes. As message objects they take longer than a tile of the network.
"""

import struct

import numpy as np
from std_msgs.msg import Header

from ddf_perception.inference.detections import Detections

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
# What follows the class name in a Detection2D with one hypothesis.
_NUMBERS = np.dtype(
    [
        ("score", "<f8"),
        ("pose", "<f8", 7),
        ("covariance", "<f8", 36),
        ("centre_xy", "<f8", 2),
        ("theta", "<f8"),
        ("size_wh", "<f8", 2),
        ("id", "S8"),
    ]
)


def serialised(header: Header, found: Detections, classes: tuple[str, ...]) -> bytes:
    stamp = struct.pack("<iI", header.stamp.sec, header.stamp.nanosec)
    head = _padded(stamp + _string(header.frame_id), 4)
    leads = [head + _count(1) + _string(name) for name in classes]
    numbers = np.zeros(len(found), _NUMBERS)
    numbers["score"], numbers["pose"], numbers["id"] = found.scores, np.eye(7)[6], _string("")
    numbers["centre_xy"], numbers["size_wh"] = found.centres_xy, found.sizes_wh
    rows = numbers.view(f"V{_NUMBERS.itemsize}").tolist()
    body = bytearray(head + _count(len(found)))
    for class_id, row in zip(found.class_ids.tolist(), rows, strict=True):
        body += leads[class_id]
        body += bytes(-len(body) % 8) + row
    return _LITTLE_ENDIAN_CDR + body


def _count(number: int) -> bytes:
    return struct.pack("<I", number)


def _string(text: str) -> bytes:
    content = text.encode() + b"\0"
    return _count(len(content)) + content


def _padded(content: bytes, multiple: int) -> bytes:
    return content + bytes(-len(content) % multiple)
