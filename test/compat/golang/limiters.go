package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"
)

// policy is a limit as every library can express it.
type policy struct {
	limit  int
	period time.Duration
}

type decision struct {
	allowed   bool
	remaining int
	wait      time.Duration
}

// String leaves out the seconds, which differ from one run to the next.
func (d decision) String() string {
	verdict := "denied"
	if d.allowed {
		verdict = "allowed"
	}
	return fmt.Sprintf("%s remaining=%d minutes=%.0f", verdict, d.remaining, d.wait.Round(time.Minute).Minutes())
}

// library is what the scenario needs of a limiter. A cost of 0 only looks.
type library struct {
	take  func(key string, p policy, cost int) decision
	reset func(key string, p policy)
}

func redisRate(ctx context.Context, client *redis.Client) library {
	l := redis_rate.NewLimiter(client)
	return library{
		take: func(key string, p policy, cost int) decision {
			result := must(l.AllowN(ctx, key, redis_rate.Limit{Rate: p.limit, Burst: p.limit, Period: p.period}, cost))
			return decision{result.RetryAfter < 0, result.Remaining, result.ResetAfter}
		},
		reset: func(key string, _ policy) { check(l.Reset(ctx, key)) },
	}
}

func ulule(ctx context.Context, client *redis.Client) library {
	store := must(ululeredis.NewStore(client))
	with := func(p policy) *limiter.Limiter {
		return limiter.New(store, limiter.Rate{Limit: int64(p.limit), Period: p.period})
	}
	return library{
		take: func(key string, p policy, cost int) decision {
			var state limiter.Context
			if cost == 0 {
				state = must(with(p).Peek(ctx, key))
			} else {
				state = must(with(p).Increment(ctx, key, int64(cost)))
			}
			return decision{!state.Reached, int(state.Remaining), time.Until(time.Unix(state.Reset, 0))}
		},
		reset: func(key string, p policy) { must(with(p).Reset(ctx, key)) },
	}
}

// exercising returns the scenario that every limiter library goes through.
func exercising(open func(context.Context, *redis.Client) library) func(context.Context, string) {
	return func(ctx context.Context, addr string) {
		client := redis.NewClient(&redis.Options{Addr: addr})
		l := open(ctx, client)

		hourly := policy{5, time.Hour}
		for _, cost := range []int{1, 1, 0, 2, 2, 1, 1} {
			report(fmt.Sprint("cost ", cost), l.take("ada", hourly, cost))
		}
		report("another key", l.take("bob", hourly, 1))
		l.reset("ada", hourly)
		report("after a reset", l.take("ada", hourly, 1))
		check(client.ScriptFlush(ctx).Err())
		report("after losing the scripts", l.take("ada", hourly, 1))

		brief := policy{1, 2 * time.Second}
		report("brief", l.take("eve", brief, 1).allowed, l.take("eve", brief, 1).allowed)
		time.Sleep(brief.period + 200*time.Millisecond)
		report("after the period", l.take("eve", brief, 1).allowed)

		report("racing", race(l))
	}
}

// race returns how many of 200 simultaneous callers get past a limit of 50.
func race(l library) int64 {
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			if l.take("crowd", policy{50, 24 * time.Hour}, 1).allowed {
				admitted.Add(1)
			}
		})
	}
	callers.Wait()
	return admitted.Load()
}
