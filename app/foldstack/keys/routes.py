"""The endpoints for creating, listing and revoking keys."""

import secrets
import time

from fastapi import APIRouter, Request

from ensemble_core.errors import Notice
from foldstack.http import keyring
from foldstack.http.access import Role, digest
from foldstack.http.problems import problems
from foldstack.http.routing import Page, PagingQuery, Policy, PolicyRoute, WithServices
from foldstack.keys.schemas import Key, KeyRequest, NewKey
from foldstack.store.database import find, newest_first
from foldstack.store.records import KeyRecord, new_id

router = APIRouter(prefix="/keys", tags=["keys"], route_class=PolicyRoute)

_STILL_OPEN = Notice(
    "no_key_needed",
    "A request without a key can still do everything; set FOLDSTACK_API_KEY to require one.",
)


@router.post("", status_code=201)
@Policy(Role.ADMIN)
def create_key(body: KeyRequest, request: Request, services: WithServices) -> NewKey:
    """Make a key. Only its hash is stored, so this is the one response that holds it."""
    key = keyring.PREFIX.decode() + secrets.token_urlsafe(32)
    record = KeyRecord(id=new_id(), digest=digest(key.encode()).hex(), **dict(body))
    with services.database.write() as session:
        session.add(record)
    request.app.state.keyring.refresh_soon()
    warnings = [] if services.settings.api_key else [_STILL_OPEN]
    return NewKey(**dict(Key.model_validate(record)), key=key, warnings=warnings)


@router.get("")
@Policy(Role.ADMIN)
def list_keys(paging: PagingQuery, services: WithServices) -> Page[Key]:
    """List the keys, newest first, without their secrets."""
    with services.database.read() as session:
        keys, total = newest_first(session, KeyRecord, paging)
    return Page(items=[Key.model_validate(key) for key in keys], total=total)


@router.get("/{key_id}", responses=problems(404))
@Policy(Role.ADMIN)
def get_key(key_id: str, services: WithServices) -> Key:
    with services.database.read() as session:
        return Key.model_validate(find(session, KeyRecord, key_id))


@router.delete("/{key_id}", status_code=204, responses=problems(404))
@Policy(Role.ADMIN)
def revoke_key(key_id: str, services: WithServices) -> None:
    """Revoke a key. The response waits until the API processes have read the keys again."""
    with services.database.write() as session:
        session.delete(find(session, KeyRecord, key_id))
    time.sleep(keyring.SPREAD_SECONDS)
