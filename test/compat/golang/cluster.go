package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"
)

// serveCluster answers the requests that ../cluster_test.go describes, with go-redis in cluster mode.
func serveCluster(ctx context.Context, addr string) {
	const limit = 10
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: strings.Split(addr, ",")})
	gcra := redis_rate.NewLimiter(client)
	fixed := limiter.New(must(ululeredis.NewStore(client)), limiter.Rate{Limit: limit, Period: 24 * time.Hour})
	calls := map[string]func(key string) (any, error){
		"pipeline": func(key string) (any, error) {
			pipe := client.Pipeline()
			pipe.Get(ctx, key+":previous")
			count := pipe.Incr(ctx, key)
			pipe.Expire(ctx, key, time.Hour)
			_, _ = pipe.Exec(ctx) // the GET finds nothing
			return count.Result()
		},
		"redis_rate": func(key string) (any, error) {
			result, err := gcra.Allow(ctx, key, redis_rate.Limit{Rate: limit, Burst: limit, Period: 24 * time.Hour})
			return err == nil && result.Allowed > 0, err
		},
		"ulule": func(key string) (any, error) {
			state, err := fixed.Get(ctx, key)
			return !state.Reached, err
		},
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		call, key, _ := strings.Cut(requests.Text(), " ")
		if answer, err := calls[call](key); err != nil {
			fmt.Println("error", err)
		} else {
			fmt.Println(answer)
		}
	}
}
