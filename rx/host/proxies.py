"""Which proxy the environment names for a server."""

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    host = host.rstrip(".")
    try:
        ip = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_unspecified


def proxy_for(origin: str) -> str | None:
    """`origin` is scheme://host[:port]."""
    host = urlsplit(origin).hostname or ""
    if is_loopback(host):
        return None
    from urllib.request import getproxies, proxy_bypass

    scheme, _, host_and_port = origin.partition("://")
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(host_and_port) or _in_networks(host, proxies.get("no", "")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _in_networks(host: str, no_proxy: str) -> bool:
    """urllib reads names in NO_PROXY, but not ranges such as 10.0.0.0/8."""
    for entry in no_proxy.split(","):
        try:
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
        except ValueError:
            continue
    return False
