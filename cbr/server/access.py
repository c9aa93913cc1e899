"""The settings that say who may use the server, checked once when it starts."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from attrs import frozen

from casebase.errors import InputError, shown

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_NAME = re.compile(r"[a-z0-9._-]+")
_PLAIN_PATH = re.compile(r"(/(?!\.\.?(/|$))[^/\\]+)*")  # no segment is empty, "." or ".."


@lru_cache(maxsize=64)  # every request asks, and parsing an address is slow
def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_address(name: str) -> bool:
    """Whether this is an IP address, and not a name."""
    return _address(name) is not None


def is_loopback(name: str) -> bool:
    """Whether this name or address always means the machine that uses it."""
    address = _address(name)
    return name == "localhost" if address is None else address.is_loopback


def host_name(host: str) -> str:
    """The name or address in a Host header or an option, without its port.

    >>> host_name("Cases.example:8443"), host_name("[::1]:8000"), host_name("::1")
    ('cases.example', '::1', '::1')
    """
    host = host.lower()
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


def in_url(name: str) -> str:
    """A name or address as a URL holds it."""
    return f"[{name}]" if ":" in name else name


@frozen
class PublicUrl:
    """Where clients find the server through a proxy. ``origin`` is written as a browser sends it.

    >>> PublicUrl.parse("https://Cases.example:443/penguins/")
    PublicUrl(origin='https://cases.example', name='cases.example', prefix='/penguins')
    """

    origin: str
    name: str
    prefix: str

    @classmethod
    def parse(cls, url: str) -> PublicUrl:
        """Read an http or https URL with no user, query or fragment."""
        mistake = InputError(
            f"expected a public URL such as https://cases.example.org/penguins/, got {shown(url)}",
            "public_url",
        )
        try:
            parts = urlsplit(url.strip())
            name, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise mistake from None
        prefix = unquote(parts.path).removesuffix("/")
        if parts.scheme not in _DEFAULT_PORTS or "@" in parts.netloc or parts.query or parts.fragment:
            raise mistake
        if not (is_address(name) or _HOST_NAME.fullmatch(name)):
            raise mistake
        if not (prefix.isprintable() and _PLAIN_PATH.fullmatch(prefix)):
            raise mistake
        origin = f"{parts.scheme}://{in_url(name)}"
        if port not in (None, _DEFAULT_PORTS[parts.scheme]):
            origin += f":{port}"
        return cls(origin, name, prefix)


@frozen(repr=False)  # a repr would show the token
class Access:
    """The token, and the further names that the server answers to. With no token, all of them are loopback."""

    token: str | None
    hosts: frozenset[str]
    public: PublicUrl | None

    @property
    def prefix(self) -> str:
        """The path of the public URL, if there is one."""
        return self.public.prefix if self.public else ""

    @classmethod
    def checked(cls, token: str | None, hosts: Iterable[str], public_url: str | None) -> Access:
        """Refuse settings that would let other machines in without a token."""
        token = None if token is None else _usable(token)
        public = None if public_url is None else PublicUrl.parse(public_url)
        names = [host_name(host) for host in hosts]
        exposed = [public.origin] if public else [name for name in names if not is_loopback(name)]
        if exposed and token is None:
            raise InputError(
                f"{exposed[0] or 'an empty host'} is open to other machines, so it needs a token. "
                "Set CBR_TOKEN, or pass --token",
                "token",
            )
        return cls(token, frozenset(names), public)


def _usable(token: str) -> str:
    token = token.strip()  # a header cannot carry space at its ends
    if not token:
        raise InputError(
            "the token is empty. Give CBR_TOKEN or --token a value, or leave both unset", "token"
        )
    if not token.isprintable():
        raise InputError(
            "the token has a character that a header cannot carry, such as a line break", "token"
        )
    return token
