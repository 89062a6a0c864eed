"""Limits failed logins, by account and by address at once. Needs `pip install redis`.

Usage: python login.py [redis://127.0.0.1:6379]
"""

import math
import sys

import redis


def log_in(seep: redis.Redis, user: str, address: str, password: str) -> str:
    # Five tries in 15 minutes for an account, and twenty a minute for an address.
    rules = (f"login:user:{user}", 5, 900, "AND", f"login:address:{address}", 20, 60)

    # Charge before checking, so that guesses sent in parallel are limited too.
    allowed, _limit, remaining, retry_ms, _reset_ms, _rule = seep.execute_command("RATE.TAKE", *rules)
    if not allowed:
        return f"try again in {math.ceil(retry_ms / 60_000)} minutes"
    if password != "sesame":
        return f"wrong password, tries left: {remaining}"
    seep.execute_command("RATE.REFUND", *rules)  # Only failures count.
    return "welcome"


if __name__ == "__main__":
    client = redis.Redis.from_url(sys.argv[1] if len(sys.argv) > 1 else "redis://127.0.0.1:6379")
    for guess in ("sesame", "a", "b", "c", "d", "e", "sesame"):
        print(log_in(client, "ada", "192.0.2.1", guess))
