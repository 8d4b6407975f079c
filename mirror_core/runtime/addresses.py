"""Classification of host names and IP addresses, without a DNS lookup."""

import ipaddress

# Reserved for private networks by RFC 6761, RFC 6762, RFC 8375 and ICANN.
_PRIVATE_DOMAINS = (".localhost", ".local", ".home.arpa", ".internal")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_public(host: str) -> bool:
    """Whether `host` may be on the internet. A name without a dot is on the local network."""
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith(_PRIVATE_DOMAINS)
