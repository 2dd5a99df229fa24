from ipaddress import ip_address

import pytest

from webporter.net.addresses import Reason, why_not_public

# Each range's first and last address.
RANGES = {
    "0.0.0.0 0.255.255.255": Reason.UNSPECIFIED,
    "10.0.0.0 10.255.255.255": Reason.PRIVATE,
    "100.64.0.0 100.127.255.255": Reason.SHARED,
    "127.0.0.0 127.255.255.255": Reason.LOOPBACK,
    "168.63.129.16": Reason.METADATA,
    "169.254.0.0 169.254.255.255": Reason.LINK_LOCAL,
    "169.254.169.254": Reason.METADATA,
    "172.16.0.0 172.31.255.255": Reason.PRIVATE,
    "192.0.0.0 192.0.0.255": Reason.RESERVED,
    "192.0.2.0 192.0.2.255": Reason.DOCUMENTATION,
    "192.88.99.0 192.88.99.255": Reason.RESERVED,
    "192.168.0.0 192.168.255.255": Reason.PRIVATE,
    "198.18.0.0 198.19.255.255": Reason.BENCHMARKING,
    "198.51.100.0 198.51.100.255": Reason.DOCUMENTATION,
    "203.0.113.0 203.0.113.255": Reason.DOCUMENTATION,
    "224.0.0.0 239.255.255.255": Reason.MULTICAST,
    "240.0.0.0 255.255.255.255": Reason.RESERVED,
    "::": Reason.UNSPECIFIED,
    "::1": Reason.LOOPBACK,
    "::2 1fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.RESERVED,
    "2001:: 2001:1ff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.RESERVED,
    "2001:2:: 2001:2:0:ffff:ffff:ffff:ffff:ffff": Reason.BENCHMARKING,
    "2001:db8:: 2001:db8:ffff:ffff:ffff:ffff:ffff:ffff": Reason.DOCUMENTATION,
    "3fff:: 3fff:fff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.DOCUMENTATION,
    "4000:: fbff:ffff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.RESERVED,
    "fc00:: fdff:ffff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.PRIVATE,
    "fe80:: febf:ffff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.LINK_LOCAL,
    "fec0:: feff:ffff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.PRIVATE,
    "ff00:: ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff": Reason.MULTICAST,
}


@pytest.mark.parametrize(("ends", "reason"), RANGES.items())
def test_a_special_range_is_refused_from_end_to_end(ends, reason):
    assert {why_not_public(ip_address(end)) for end in ends.split()} == {reason}


NEIGHBOURS = """
    1.0.0.0  9.255.255.255 11.0.0.0  100.63.255.255 100.128.0.0  126.255.255.255 128.0.0.0
    168.63.129.15 168.63.129.17  169.253.255.255 169.255.0.0  172.15.255.255 172.32.0.0
    191.255.255.255 192.0.1.0  192.0.1.255 192.0.3.0  192.88.98.255 192.88.100.0
    192.167.255.255 192.169.0.0  198.17.255.255 198.20.0.0  198.51.99.255 198.51.101.0
    203.0.112.255 203.0.114.0  223.255.255.255
    2000:: 2000:ffff:ffff:ffff:ffff:ffff:ffff:ffff 2001:200::  2001:db7:ffff:ffff:ffff:ffff:ffff:ffff
    2001:db9::  3ffe:ffff:ffff:ffff:ffff:ffff:ffff:ffff 3fff:1000::  3fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff
"""


def test_the_addresses_just_outside_are_public():
    assert [address for address in NEIGHBOURS.split() if why_not_public(ip_address(address))] == []


EMBEDDED = {
    "mapped-loopback": ("::ffff:127.0.0.1", Reason.LOOPBACK),
    "mapped-multicast": ("::ffff:224.0.0.1", Reason.MULTICAST),
    "mapped-public": ("::ffff:11.0.0.1", None),
    "nat64-metadata": ("64:ff9b::169.254.169.254", Reason.METADATA),
    "nat64-public": ("64:ff9b::11.0.0.1", None),
    "local-nat64": ("64:ff9b:1::11.0.0.1", Reason.RESERVED),
    "6to4-private": ("2002:a00:1::", Reason.PRIVATE),
    "6to4-public": ("2002:b00:1::", None),
    "compatible": ("::127.0.0.1", Reason.RESERVED),
    "translated": ("::ffff:0:127.0.0.1", Reason.RESERVED),
    "teredo": ("2001:0:b00:1::f5ff:fffe", Reason.RESERVED),
    "zone": ("2600::1%eth0", Reason.RESERVED),
}


@pytest.mark.parametrize(("address", "reason"), EMBEDDED.values(), ids=list(EMBEDDED))
def test_an_ipv6_address_is_judged_by_where_it_leads(address, reason):
    assert why_not_public(ip_address(address)) is reason
