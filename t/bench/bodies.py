"""The JSON that the benchmark's calls carry."""

import json
from typing import Any

KIB = 1024
PROSE = "We looked into the charge and credited the unused months. "

SEND_MESSAGE = (
    b'{"jsonrpc":"2.0","method":"SendMessage","params":{"message":{'
    b'"messageId":"0b6f1c52-8a3e-4d17-b9c4-5e7d2f8a6c31","role":"ROLE_USER",'
    b'"parts":[{"data":%s}]},"configuration":{}},"id":1}')


def handoff() -> dict[str, Any]:
    """A handoff whose last two fields are the ones that the rule reads."""
    return {
        "task_id": "7f3c2a9e-51d4-4b86-9c07-e2a8d1f64b35",
        "created": "2026-03-02T09:14:07.120Z",
        "customer": {"id": 48213, "name": "Café du Quai", "tier": "gold",
                     "locale": "fr-CA", "verified": True, "manager": None},
        "tags": ["billing", "refund", "second-contact"],
        "sources": [
            {"id": f"kb-{n}", "title": title, "relevance": relevance}
            for n, title, relevance in (
                (1042, "Refunds for annual plans", 0.91),
                (877, "Proration and credits", 0.78),
                (2310, "Disputed charges", 0.42))],
        "usage": {"input_tokens": 1843, "output_tokens": 212},
        "feedback": "Cite the policy.\nSay \"credit\", not \"refund\".",
        "draft": "",
        "approved": False,
        "score": 0.72,
    }


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False,
                      separators=(",", ":")).encode()


def padded(fields: dict[str, Any], size: int) -> bytes:
    """Makes it exactly that long, with prose in one string."""
    room = size - len(encode(fields))

    return encode(fields | {"draft": (PROSE * room)[:room]})


def dense(size: int) -> bytes:
    """Small records from end to end, at some three bytes to a token."""
    fields = handoff()
    room = size - len(encode(fields))

    for n in range(size):
        record = {"id": n, "sku": f"A-{n * 37 % 1000}", "qty": n % 9,
                  "price": n * 53 % 9973 / 100, "taxed": n % 3 > 0,
                  "note": None, "bins": [n % 7, n % 31]}
        room -= len(encode(record)) + 1

        if room < 0:
            break

        fields["sources"].append(record)

    return padded(fields, size)


SMALL = padded(handoff(), KIB)
A2A = SEND_MESSAGE % SMALL
LONG_STRING = padded(handoff(), 64 * KIB)
DENSE = dense(64 * KIB)
