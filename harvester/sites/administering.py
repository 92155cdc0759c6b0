"""Accounts and their tokens, the private addresses that are allowed, and the log of actions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from harvester.arguments import checking, listed
from harvester.config import site, values
from harvester.config.file import edit_settings
from harvester.config.folder import read_folder
from harvester.errors import ForbiddenError, UnknownError, UsageError
from harvester.sites.accounts import API, SESSION, Accounts, Token, check_password
from harvester.sites.acting import Acting
from harvester.sites.locks import locked
from harvester.sites.roles import CURATOR, ROLES, VIEWER, User

_NAME = re.compile(r"\w[\w.@+\\-]{0,99}")
_MOST_TOKENS = 50


@dataclass(frozen=True)
class Action:
    id: int
    time: datetime
    who: str
    action: str
    site: str | None
    detail: str


class Administering(Acting):
    def users(self) -> list[User]:
        self._require_whole_folder("list accounts")
        self._layout.require()
        return self._accounts.all()

    def has_user(self, name: str) -> bool:
        self._require_whole_folder("list accounts")
        return bool(self._accounts.named(name))

    def add_user(
        self, name: str, role: str | None = None, tags: Iterable[str] | None = None, password: str | None = None
    ) -> User:
        """Or changes an account, which keeps what is not given. Without a password it is for a proxy's sign-in."""
        self._require_whole_folder("set an account")
        if not _NAME.fullmatch(name):
            raise UsageError("an account's name has at most 100 letters, digits and . @ + \\ _ -")
        if role not in (None, *ROLES):
            raise UsageError(f"a role is one of {', '.join(ROLES)}")
        if password is not None:
            check_password(password)
        old = self._accounts.named(name) or User(name, VIEWER)
        given = old.tags if tags is None else listed(tags)
        with checking("tags must be"):
            new = User(old.name, role or old.role, site.tags(given))
        if given and not new.tags:  # It would open every site.
            raise UsageError("a tag cannot be empty")
        if not new.runs_the_folder:
            self._refuse_own(old)
        self._layout.create()
        self._accounts.put(new.name, new.role, new.tags, password)
        told = [new.name, new.role, *([f"limited to {', '.join(new.tags)}"] if new.tags else [])]
        self._log(
            "change an account" if old.id else "add an account",
            None,
            ", ".join(told + ["new password"] * bool(password)),
        )
        return self._account(name)

    def remove_user(self, name: str) -> None:
        """Its sessions and tokens end with it."""
        self._require_whole_folder("remove an account")
        self._refuse_own(user := self._account(name))
        self._accounts.delete(user)
        self._log("remove an account", None, user.name)

    def sign_in(self, name: str, password: str, address: str) -> str:
        """Returns a session's token."""
        if not (user := self._accounts.with_password(name.strip(), password, address)):
            # What is typed as a name is sometimes a password.
            known = self._accounts.named(name.strip())
            self._log("refused: sign in", None, f"from {address}", known.name if known else "an unknown name")
            raise ForbiddenError("that name and password do not go together")
        self._log("sign in", None, f"from {address}", user.name)
        return self._accounts.new_token(user, SESSION)

    def sign_out(self, session: str) -> None:
        self._accounts.end_session(session)
        self._log("sign out")

    def change_password(self, old: str, new: str, address: str) -> None:
        """The user's own. It ends all their sessions and tokens."""
        user = self._own(None)
        if not self._accounts.with_password(user.name, old, address):
            self._refuse("change the password", None, "that is not your present password")
        self._accounts.put(user.name, user.role, user.tags, new)
        self._log("change the password")

    def tokens(self, name: str | None = None) -> list[Token]:
        return self._accounts.tokens_of(self._own(name))

    def add_token(self, label: str = "", name: str | None = None) -> str:
        """For the API, with the rights of its account. It cannot be shown again."""
        if len(self._accounts.tokens_of(user := self._own(name))) >= _MOST_TOKENS:
            raise UsageError(f"an account has at most {_MOST_TOKENS} tokens; revoke one first")
        token = self._accounts.new_token(user, API, label.strip())
        self._log("add a token", None, f"for {user.name}: {label}".removesuffix(": "))
        return token

    def revoke_token(self, number: int, name: str | None = None) -> None:
        if not (token := next((each for each in self.tokens(name) if each.id == number), None)):
            raise UnknownError(f"there is no token {number}")
        self._accounts.revoke(number)
        self._log("revoke a token", None, f"of {self._own(name).name}: {token.label}".removesuffix(": "))

    def private_hosts(self) -> tuple[str, ...]:
        self._require_whole_folder("list private addresses")
        return read_folder(self._layout.root).allow_private

    def allow_private(self, hosts: Iterable[str]) -> None:
        """Sets the private hosts and networks that accounts may have harvested."""
        self._require_whole_folder("allow private addresses")
        with checking():
            chosen = values.checked_hosts(listed(hosts))
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            read_folder(self._layout.root)
            edit_settings(self._layout.config, {"allow_private": chosen})
        self._log("allow private addresses", None, ", ".join(chosen) or "none")

    def actions(self, name: str | None = None, *, before: int | None = None, most: int = 100) -> list[Action]:
        """Newest first: those on one site, or all."""
        if name:
            self._site(name, CURATOR, "read the log")
        else:
            self._require_whole_folder("read the log")
            self._layout.require()
        # An earlier site of that name may have been another tag's.
        own = "site = :name AND id >= (SELECT ifnull(max(id), 0) FROM actions WHERE site = :name AND action = 'add')"
        query = f"SELECT * FROM actions WHERE {own if name else 1} AND id < :before ORDER BY id DESC LIMIT :most"
        with self._store.reading() as db:
            rows = db.execute(query, {"name": name, "before": min(before or 2**62, 2**62), "most": most}).fetchall()
        return [Action(row["id"], datetime.fromisoformat(row["time"]), *row[2:]) for row in rows]

    @property
    def _accounts(self) -> Accounts:
        return Accounts(self._layout)

    def _account(self, name: str) -> User:
        if not (user := self._accounts.named(name)):
            raise UnknownError(f'there is no account "{name}"')
        return user

    def _own(self, name: str | None) -> User:
        """Only a shell can act for somebody else."""
        if self.user and name not in (None, self.user.name):
            self._refuse("act for another", None, "that is not your account")
        return self._account(self.user.name if self.user else name or "")

    def _refuse_own(self, user: User) -> None:
        """So the console always keeps an admin."""
        if self.user and self.user.id == user.id:
            raise UsageError("you cannot take away your own rights; ask another admin")
