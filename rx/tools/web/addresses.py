"""Which addresses a call may reach. Nothing here touches the network."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import NamedTuple

IP = IPv4Address | IPv6Address

_NAME = r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*"
_LOCAL_DOMAINS = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")
_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# `is_global` lets these pass, in some versions of Python or in all. Azure's own host is among them.
_SPECIAL = ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "3fff::/20")


def as_ip(host: str) -> IP | None:
    """The address that a host spells, as the system would read it: 2130706433 and 0x7f.1 too."""
    with suppress(ValueError, OSError):
        if ":" in host:
            ip = IPv6Address(host)
            return None if ip.scope_id else ip.ipv4_mapped or ip
        if re.fullmatch(r"[0-9a-fx.]+", host):
            return IPv4Address(socket.inet_aton(host))
    return None


def canonical_host(host: str) -> str:
    """One spelling for each host. Raises `ValueError` for one that a proxy might read otherwise."""
    host = host.lower().removesuffix(".")
    if ip := as_ip(host):
        return str(ip)
    if not re.fullmatch(_NAME, host) or re.search(r"(^|\.)(\d+|0x[0-9a-f]*)$", host):
        raise ValueError("its host is neither a name nor an IP address")
    return host


def is_public(ip: IP) -> bool:
    if isinstance(ip, IPv6Address):
        translated = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(inner)
        if ip not in _UNICAST:
            return False
    special = any(ip in ip_network(network) for network in _SPECIAL)
    return ip.is_global and not (ip.is_multicast or special)


def is_local_name(host: str) -> bool:
    return "." not in host or host.endswith(_LOCAL_DOMAINS)


class Allowance(NamedTuple):
    """One entry of `allow`."""

    hosts: str | IPv4Network | IPv6Network  # a name, *.NAME or a range
    port: int | None = None

    def covers(self, host: str | IP, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if not isinstance(self.hosts, str):
            return not isinstance(host, str) and host in self.hosts
        below = self.hosts.startswith("*.") and str(host).endswith(self.hosts[1:])
        return isinstance(host, str) and (below or host == self.hosts)


def read_allowance(entry: str) -> Allowance:
    """Raises `ValueError` for what is no host, host:port or range."""
    if "/" in entry:
        return Allowance(ip_network(entry, strict=False))
    split = re.fullmatch(r"\[(.+)\](?::(\d+))?|([^:]+):(\d+)", entry)
    host = (split[1] or split[3]) if split else entry
    port = int(digits) if split and (digits := split[2] or split[4]) else None
    if port is not None and not 0 < port < 65536:
        raise ValueError("no such port")
    wild = "*." * host.startswith("*.")
    host = canonical_host(host.removeprefix(wild).encode("idna").decode())
    if not (ip := as_ip(host)):
        return Allowance(wild + host, port)
    if wild or not (ip.version == 6 or host in entry):  # "8080" and "10.1" are surely slips
        raise ValueError("not a whole address")
    return Allowance(ip_network(ip), port)


def is_allowed(allowances: Sequence[Allowance], host: str | IP, port: int) -> bool:
    return any(allowance.covers(host, port) for allowance in allowances)
