"""The client's methods for a team's keys."""

from foldstack.client.base import BaseClient
from foldstack.client.bodies import KeyBody, NewKeyBody, PageBody
from foldstack.client.connection import route


class KeyMethods(BaseClient):
    def create_key(self, name: str, role: str) -> NewKeyBody:
        """Make a key with the role predict, read, train or admin. Its `key` is given only once."""
        made = self.http.post("/keys", {"name": name, "role": role})
        self._warn(made["warnings"])
        return made

    def keys(self, limit: int = 100, offset: int = 0) -> PageBody[KeyBody]:
        return self.http.get("/keys", limit=limit, offset=offset)

    def key(self, key_id: str) -> KeyBody:
        return self.http.get(route("keys", key_id))

    def revoke_key(self, key_id: str) -> None:
        self.http.delete(route("keys", key_id))
