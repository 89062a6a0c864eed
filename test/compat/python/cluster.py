"""Answers the requests that ../cluster_test.go describes, with redis-py in cluster mode.

python cluster.py HOST:PORT,HOST:PORT,...
"""

import sys

from limits import parse
from limits.storage import RedisClusterStorage
from limits.strategies import STRATEGIES
from redis.cluster import RedisCluster
from redis.exceptions import RedisClusterException, RedisError


def main() -> None:
    addresses = sys.argv[1]
    client = RedisCluster.from_url(f"redis://{addresses.split(',')[0]}")
    storage = RedisClusterStorage(f"redis+cluster://{addresses}")

    def answer(call: str, key: str) -> object:
        if call != "pipeline":
            return STRATEGIES[call](storage).hit(parse("10/year"), key)
        pipe = client.pipeline()
        pipe.get(f"{key}:previous")
        pipe.incr(key)
        pipe.expire(key, 3600)
        return pipe.execute()[1]

    for line in sys.stdin:
        call, key = line.split()
        try:
            print(str(answer(call, key)).lower(), flush=True)
        except (RedisError, RedisClusterException) as error:
            print("error", repr(error), flush=True)


if __name__ == "__main__":
    main()
