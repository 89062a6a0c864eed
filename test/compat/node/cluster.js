// Answers the requests that ../cluster_test.go describes, with ioredis in cluster mode.
//
//     node cluster.js HOST:PORT,HOST:PORT,...

import { createInterface } from "node:readline";
import { Cluster } from "ioredis";
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";

const client = new Cluster((process.argv[2] ?? "").split(",").map((address) => `redis://${address}`));
client.on("error", (error) => console.error(error.message));
const limiter = new RateLimiterRedis({ storeClient: client, points: 10, duration: 86400 });

/** @type {Record<string, (key: string) => Promise<unknown>>} */
const calls = {
  async pipeline(key) {
    const replies = await client.pipeline().get(`${key}:previous`).incr(key).expire(key, 3600).exec();
    const [error, count] = replies?.[1] ?? [new Error("no replies")];
    if (error) throw error;
    return count;
  },
  async flexible(key) {
    try {
      await limiter.consume(key);
      return true;
    } catch (denial) {
      if (!(denial instanceof RateLimiterRes)) throw denial;
      return false;
    }
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [call = "", key = ""] = line.split(" ");
  console.log(String(await calls[call]?.(key).catch((error) => `error ${error.message}`)));
}
client.disconnect();
