"""Seeded JSON documents of 0.5-2 kB, in two unrelated shapes.

As in real events, keys and enumerations repeat; ids, times and measurements do not; users and
products come from large, skewed populations; and free text has a long tail of rare words.
"""

import json
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import accumulate
from random import Random
from uuid import UUID

MIN_BYTES = 512
MAX_BYTES = 2048
START = datetime(2024, 3, 1)
COMMON_WORDS = """the to and a of in is it for not on was with this that but at be have from
    please after when no my we order again before time still only back new first day late
    could would will been did than then there about more some other same last next never""".split()
RARE_WORDS = 20_000

Document = dict[str, object]


class Source(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        syllables = [first + vowel + last for first in "bcdfghlmnprstvw" for vowel in "aeiou"
                     for last in ("", "n", "r", "s")]
        self._words = COMMON_WORDS + ["".join(self.choices(syllables, k=self.randint(1, 4)))
                                      for _ in range(RARE_WORDS)]
        self._zipf = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def skewed(self, count: int) -> int:
        """A number below count, with the small ones the most frequent."""
        return int(count * self.random() * self.random())

    def pick(self, choices: str) -> str:
        names = choices.split("|")
        return names[self.skewed(len(names))]

    def chance(self, share: float) -> bool:
        return self.random() < share

    def hex(self, digits: int) -> str:
        return f"{self.getrandbits(4 * digits):0{digits}x}"

    def uuid(self) -> str:
        return str(UUID(int=self.getrandbits(128), version=4))

    def text(self, fewest: int, most: int) -> str:
        count = self.randint(fewest, most)
        return " ".join(self.choices(self._words, cum_weights=self._zipf, k=count)).capitalize()

    def name(self, number: int) -> str:
        """The same two words whenever the number is the same."""
        return " ".join(self._words[-1 - number * step % RARE_WORDS] for step in (1, 7919)).title()

    def time(self, serial: int) -> str:
        moment = START + timedelta(seconds=serial / 10 + self.expovariate(1))
        return moment.isoformat(timespec="milliseconds") + "Z"

    def address(self) -> str:
        return ".".join(str(self.randint(1, 254)) for _ in range(4))


def cart_item(source: Source) -> Document:
    product = source.skewed(5000)
    return {"sku": f"SKU-{product * 7919 % 1_000_000:06}", "name": source.name(product),
            "category": ("home", "garden", "clothing", "toys", "electronics")[product % 5],
            "unit_price": product * 37 % 200 + 0.99, "quantity": 1 + source.skewed(4)}


def shop_event(source: Source, serial: int) -> Document:
    """What a visitor did in a web shop."""
    user = source.skewed(200_000)
    country, city, locale, zone = source.pick(
        "US,Chicago,en-US,America/Chicago|DE,Berlin,de-DE,Europe/Berlin"
        "|GB,Leeds,en-GB,Europe/London|FR,Lyon,fr-FR,Europe/Paris|JP,Osaka,ja-JP,Asia/Tokyo"
        "|BR,Santos,pt-BR,America/Sao_Paulo|IN,Pune,en-IN,Asia/Kolkata").split(",")
    system = source.pick("Windows NT 10.0; Win64; x64|Linux; Android 10; K"
                         "|Macintosh; Intel Mac OS X 10_15_7|X11; Linux x86_64")
    event: Document = {
        "event_id": source.uuid(),
        "event_type": source.pick("page_viewed|product_viewed|search_submitted|cart_updated"
                                  "|checkout_started|order_completed|review_posted"),
        "schema_version": source.pick("3.2|3.1|2.9"),
        "occurred_at": source.time(serial), "received_at": source.time(serial + 20),
        "user": {"id": 10_000_000 + user * 387, "session_id": source.hex(16),
                 "plan": ("free", "free", "plus", "business")[user % 4],
                 "is_logged_in": source.chance(0.7), "marketing_consent": user % 3 == 0},
        "context": {
            "ip": source.address(), "locale": locale, "timezone": zone,
            "location": {"country": country, "city": city},
            "user_agent": f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko)"
                          f" Chrome/{122 - source.skewed(15)}.0.0.0 Safari/537.36",
            "viewport": {"width": source.randint(360, 2560), "height": source.randint(600, 1400)}},
        "page": {"path": f"/{source.pick('products|category|offers')}/{source.skewed(5000)}",
                 "referrer": source.pick("direct|internal|search|newsletter|social|partner"),
                 "load_time_ms": round(source.lognormvariate(6.5, 0.6))}}
    if source.chance(0.3):
        event["campaign"] = {"source": source.pick("newsletter|search|social|affiliate"),
                             "medium": source.pick("email|cpc|banner"),
                             "name": source.name(source.skewed(60))}
    if source.chance(0.5):
        event["cart"] = {"currency": source.pick("USD|EUR|GBP|JPY"),
                         "items": [cart_item(source) for _ in range(1 + source.skewed(8))]}
    if source.chance(0.4):
        event["comment"] = source.text(4, 40)
    return event


def service_log(source: Source, serial: int) -> Document:
    """A request that a service handled."""
    service = source.pick("gateway|billing|inventory|accounts|shipping|notifier|ledger|pricing")
    pod = source.skewed(40)
    status = int(source.pick("200|200|200|201|204|304|400|404|409|500|503"))
    record: Document = {
        "@timestamp": source.time(serial),
        "severityText": "ERROR" if status >= 500 else "WARN" if status >= 400 else "INFO",
        "traceId": source.hex(32), "spanId": source.hex(16),
        "body": source.text(3, 20),
        "resource": {
            "serviceName": service, "serviceVersion": f"1.{len(service)}.{source.skewed(4)}",
            "deploymentEnvironment": source.pick("production|production|staging|canary"),
            "kubernetes": {"namespaceName": f"team-{service}",
                           "podName": f"{service}-{(pod + 1) * 2654435761 % 2**32:08x}",
                           "nodeName": f"worker-{pod % 24:02}", "restartCount": pod % 3},
            "availabilityZone": f"west-1{'abc'[pod % 3]}"},
        "httpRequest": {
            "method": source.pick("GET|POST|PUT|PATCH|DELETE"),
            "target": f"/api/v2/{service}/{source.randrange(10**7)}", "statusCode": status,
            "protocol": source.pick("HTTP/2|HTTP/1.1"), "remoteAddress": source.address(),
            "contentType": source.pick("application/json|application/grpc|text/plain"),
            "responseBytes": round(source.lognormvariate(7, 1.5)),
            "latencySeconds": round(source.lognormvariate(-3, 1), 4)},
        "downstreamCalls": [
            {"peerService": source.pick("postgres|redis|kafka|object-store|tax-provider"),
             "operation": source.pick("read|write|publish|lock|delete"),
             "elapsedMicros": round(source.lognormvariate(7, 1)),
             "retryCount": int(source.chance(0.05)), "cacheHit": source.chance(0.4)}
            for _ in range(source.skewed(10))]}
    if status >= 400:
        record["exception"] = {
            "type": source.pick("TimeoutException|ValidationException|ConflictException"),
            "message": source.text(5, 25),
            "stackFrames": [f"{service}.{source.name(frame).replace(' ', '')}:{frame * 13 % 900}"
                            for frame in [source.skewed(300) for _ in range(source.randint(2, 8))]]}
    return record


def documents(shape: Callable[[Source, int], Document], seed: int, count: int) -> Iterator[str]:
    """The few that come out too short or too long are drawn again."""
    source = Source(seed)
    for serial in range(count):
        text = ""
        while not MIN_BYTES <= len(text) <= MAX_BYTES:
            text = json.dumps(shape(source, serial), separators=(",", ":"))
        yield text
