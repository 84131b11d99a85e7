"""What should stay small: a checkpoint's synchronous part, a scrape, latency and idling."""

import http.client
import re
import time

from engines import LOOPBACK, Settings, Weir, free_ports
from workloads import COMMON


def reporter(ports: range) -> Settings:
    factory = "org.apache.flink.metrics.prometheus.PrometheusReporterFactory"
    return {
        "metrics.reporter.prom.factory.class": factory,
        "metrics.reporter.prom.port": f"{ports[0]}-{ports[-1]}",
    }


def scrape(ports: range) -> str:
    pages = []
    for port in ports:
        connection = http.client.HTTPConnection(LOOPBACK, port)
        connection.request("GET", "/metrics")
        pages.append(connection.getresponse().read().decode())
        connection.close()
    return "".join(pages)


def sync_totals(ports: range) -> list[float]:
    """Seconds and snapshots so far, of the tasks that hold keyed state."""
    page = scrape(ports)
    pattern = r"^weir_checkpoint_sync_seconds_{}\{{.*totals.*\}} (\S+)"
    return [
        sum(map(float, re.findall(pattern.format(part), page, re.MULTILINE)))
        for part in ("sum", "count")
    ]


def synchronous_part(backend: str, keys: int) -> float:
    """Its mean in seconds, over 40 checkpoints of fill-then-trickle once the state is full."""
    ports = free_ports(3)
    config = {"state.backend.type": backend, "execution.checkpointing.interval": "100 ms"}
    with Weir({**COMMON, **reporter(ports), **config}) as cluster:
        job = cluster.submit("fill-then-trickle", {"keys": keys})
        cluster.wait("the state to fill", lambda: cluster.accumulators(job).get("rows", 0) > keys)
        seconds_before, count_before = sync_totals(ports)
        cluster.wait("checkpoints", lambda: sync_totals(ports)[1] >= count_before + 80, every=1)
        seconds, count = sync_totals(ports)
    return (seconds - seconds_before) / (count - count_before)


def scrape_costs(scrapes: int = 300) -> tuple[float, float]:
    """The daemons' CPU seconds for one scrape of all three, and its size in bytes.

    Rows/s varies by more than a scrape costs, so this scrapes a running sum that is all but idle.
    """
    ports = free_ports(3)
    with Weir({**COMMON, **reporter(ports)}) as cluster:
        cluster.await_running(cluster.submit("steady-sum", {"rate": 10, "keys": 1_000_000}))
        time.sleep(2)
        before = cluster.cpu_seconds()
        size = sum(len(scrape(ports)) for _ in range(scrapes))
        return (cluster.cpu_seconds() - before) / scrapes, size / scrapes


def latencies(*quantiles: float) -> list[int]:
    """Microseconds across two shuffles, at 1,000 rows a second for 15 s."""
    with Weir(COMMON) as cluster:
        job = cluster.submit("two-shuffles-cpp")
        cluster.await_running(job)
        time.sleep(15)
        counts = cluster.accumulators(job)
    ages = sorted(int(age) for age, rows in counts.items() if age.isdecimal() for _ in range(rows))
    return [ages[int(quantile * len(ages))] for quantile in quantiles]


def idle_load(seconds: int = 20) -> float:
    """The share of a core that all three daemons use, with default settings and no job."""
    with Weir() as cluster:
        before = cluster.cpu_seconds()
        time.sleep(seconds)
        return (cluster.cpu_seconds() - before) / seconds


def main() -> None:
    print("two shuffles take {} us at p50 and {} us at p99".format(*latencies(0.5, 0.99)))
    print(f"an idle cluster uses {idle_load():.2%} of a core")
    for backend in "hashmap", "rocksdb":
        for keys in 500_000, 5_000_000:
            micros = synchronous_part(backend, keys) * 1e6
            print(f"{backend}, {keys:,} keys: the synchronous part takes {micros:.0f} us")
    seconds, size = scrape_costs()
    print(f"a scrape of {size / 1024:.0f} KiB takes {seconds * 1e3:.1f} ms of the daemons' CPU")


if __name__ == "__main__":
    main()
