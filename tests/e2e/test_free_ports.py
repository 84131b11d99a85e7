"""The ports that tests and benchmarks give their daemons."""

from engines import free_ports


def test_ports_that_are_not_yet_bound_are_not_given_out_again():
    ports = [port for _ in range(200) for port in free_ports(3)]
    assert len(set(ports)) == 600
