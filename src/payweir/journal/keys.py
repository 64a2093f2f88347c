"""API keys. They have no table: the valid ones follow from the chain, so none can be slipped in unrecorded."""

import re
import secrets
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import Connection

from payweir.errors import ConflictError, InputError, NotFoundError
from payweir.journal.chain import Draft, events_of
from payweir.journal.transaction import Transaction

ROLES = ("sender", "analyst", "admin", "auditor")
ADDED, REVOKED = "key.added", "key.revoked"
SERVICE = "service"
"""The actor of what the service does by itself."""


class Key(NamedTuple):
    name: str
    role: str
    added_at: int


def digest_of(secret: bytes) -> str:
    """A key is 256 random bits, so a quick hash protects it as well as a slow one would."""
    return sha256(secret).hexdigest()


def valid_keys(connection: Connection) -> dict[str, Key]:
    """By their digests."""
    keys: dict[str, Key] = {}
    for event in events_of(connection, ADDED, REVOKED):
        facts = event.facts()
        if event.kind == ADDED:
            keys[facts["digest"]] = Key(facts["name"], facts["role"], event.at)
        else:
            keys.pop(facts["digest"], None)
    return keys


def add_key(transaction: Transaction, name: str, role: str, *, actor: str) -> str:
    """Give the new key itself, which is not stored."""
    if role not in ROLES:
        raise InputError(f"{role!r} is not a role. Choose from: {', '.join(ROLES)}.")
    if not re.fullmatch(r"[A-Za-z0-9][\w.@-]{0,63}", name, re.ASCII) or name == SERVICE:
        raise InputError(
            f"{name!r} cannot name a key. Use up to 64 letters, digits and . _ @ -, other than {SERVICE!r}."
        )
    if any(key.name == name for key in valid_keys(transaction.connection).values()):
        raise ConflictError(f"There is a key named {name!r} already. Revoke it, or choose another name.")
    secret = f"pw_{secrets.token_urlsafe(32)}"
    transaction.append(
        Draft(ADDED, actor, {"name": name, "role": role, "digest": digest_of(secret.encode())})
    )
    return secret


def revoke_key(transaction: Transaction, name: str, *, actor: str) -> None:
    for digest, key in valid_keys(transaction.connection).items():
        if key.name == name:
            transaction.append(Draft(REVOKED, actor, {"name": name, "digest": digest}))
            return
    raise NotFoundError(f"No valid key is named {name!r}. `payweir keys list` shows them.")
