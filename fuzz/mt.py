"""Any bytes are either MT messages, or a refusal. How the text is cut into pieces makes no difference."""

import re
from contextlib import suppress

from payweir.errors import InputError
from payweir.payments.clock import Clock
from payweir.payments.messages import read_body
from payweir.payments.messages.mt import read_mt

WORDS = re.compile(rb"\{\w+:|:\w+:|/\w+/|[A-Z]+|[0-9,]+|-\}|[\n$\x01\x03]")
VOCABULARY = b"101 103 202 192 292 900 910 940 950 000000 999999 2400 :NS: :50C: :57B: :21R: /REJT/ \x01 \x03"
CLOCK = Clock(None, "Europe/Berlin", None, None)


def check(data: bytes) -> None:
    text = data.decode("latin-1").replace("\r", "")
    middle = len(text) // 2
    assert list(read_mt([text[:middle], text[middle:]], CLOCK)) == list(read_mt([text], CLOCK)), text
    with suppress(InputError):
        read_body(data, time_zone="Europe/Berlin")
