"""Drives the limits library, unmodified, and prints what it decides, a line each.

python driver.py HOST:PORT STRATEGY
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from limits import RateLimitItem, parse
from limits.storage import RedisStorage
from limits.strategies import STRATEGIES, RateLimiter
from redis import Redis


def take(limiter: RateLimiter, limit: RateLimitItem, key: str, cost: int = 1) -> str:
    """Describes one decision, less the time to wait, which differs from one run to the next."""
    expected = limiter.test(limit, key, cost=cost)
    verdict = "allowed" if limiter.hit(limit, key, cost=cost) else "denied"
    return f"{verdict} expected={expected} remaining={limiter.get_window_stats(limit, key).remaining}"


def exercise(storage: RedisStorage, limiter: RateLimiter) -> None:
    hourly = parse("5/hour")
    for cost in (1, 1, 2, 2, 1, 1):
        print(f"cost {cost}:", take(limiter, hourly, "ada", cost))
    wait = limiter.get_window_stats(hourly, "ada").reset_time - time.time()
    print("minutes to wait:", round(wait / 60))
    print("more than the limit:", take(limiter, hourly, "bob", 6))
    limiter.clear(hourly, "ada")
    print("after clearing:", take(limiter, hourly, "ada"))
    cast(Redis, storage.get_connection()).script_flush()
    print("after losing the scripts:", take(limiter, hourly, "ada"))
    print("keys reset:", storage.reset())

    brief = parse("1 per 2 seconds")
    print("brief:", limiter.hit(brief, "eve"), limiter.hit(brief, "eve"))
    # The sliding counter remembers the previous window too.
    time.sleep(2 * brief.get_expiry() + 0.2)
    print("after the period:", limiter.hit(brief, "eve"))

    crowded = parse("50/hour")
    with ThreadPoolExecutor(16) as callers:
        print("racing:", sum(callers.map(lambda _: limiter.hit(crowded, "crowd"), range(200))))


def main() -> None:
    address, strategy = sys.argv[1:]
    storage = RedisStorage(f"redis://{address}")
    exercise(storage, STRATEGIES[strategy](storage))


if __name__ == "__main__":
    main()
