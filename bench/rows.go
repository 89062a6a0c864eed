package main

import (
	"fmt"
	"regexp"
	"slices"
)

const million = 1_000_000

// A row compares one load on Seep with its counterpart on the peers.
type row struct {
	name     string
	table    *table
	pipeline int // requests to a batch, or callers if the load has them
	load     *load
	peerLoad *load      // nil: the same load
	seep     *product   // nil: a lone node
	peers    []*product // nil: Redis and Valkey
	goal     goal
}

// A goal is a ratio of Seep's figure to a peer's. The zero goal asks nothing.
type goal struct {
	ratio   float64
	against *product // nil: whichever peer does best
	atMost  float64  // in place of a ratio: a bound on each of Seep's own figures
	lessCPU bool     // Seep must also spend less CPU per request than that peer
}

// A batch is rows that are measured together: their rounds interleave, and
// those that put one load on one product share its server and its samples.
type batch []row

// tables is the order of measurement within a batch. Memory comes before the
// others of its batch, as it needs a process that has done nothing else.
var tables = []*table{throughput, latency, memory, stalls, restart, growth, cores, clusterIdle, clusterThroughput, failover, rebalance}

func allRows() []batch {
	onRedis := []*product{redisServer}
	asRedis := goal{ratio: 1, against: redisServer}
	manyIncr, tenMillion := incr.over(million), counter.over(10*million)
	manyConnections := crowdedIncr(1, 10_000)
	tenMillion.smaller, manyConnections.smaller = counter.over(million), crowdedIncr(1, connections)
	return []batch{
		oneKey(1, goal{ratio: 0.97}, 0.95),
		append(oneKey(16, goal{ratio: 1, lessCPU: true}, 1),
			row{name: "INCR vs appendonly, pipeline 16", table: throughput, pipeline: 16,
				load: incr, peers: []*product{redisAppendOnly}, goal: goal{ratio: 1.3}}),
		oneKey(128, goal{ratio: 2.5}, 2),
		{
			{name: "INCR, 1M keys, pipeline 16", table: throughput, pipeline: 16, load: manyIncr, goal: goal{ratio: 1.1}},
			{name: "INCR, 1M keys, pipeline 128", table: throughput, pipeline: 128, load: manyIncr, goal: goal{ratio: 2}},
		},
		{{name: "GET, INCR and EXPIRE, 1M keys, 8 callers", table: throughput, pipeline: 8, load: windows, goal: goal{ratio: 1.3}}},
		{{name: "EVALSHA GCRA, 10k keys, pipeline 16", table: throughput, pipeline: 16,
			load: scriptedGCRA.over(10_000), goal: goal{ratio: 1}}},
		{{name: "RATE.TAKE GCRA vs Lua, 1M keys, pipeline 16", table: throughput, pipeline: 16,
			load: take("GCRA").over(million), peerLoad: scriptedGCRA.over(million), goal: goal{ratio: 5}}},
		{{name: "RATE.TAKE LEAKY vs Lua, 1M keys, pipeline 16", table: throughput, pipeline: 16,
			load: take("LEAKY").over(million), peerLoad: scriptedLog.over(million), goal: goal{ratio: 5}}},
		{{name: "RATE.TAKE FIXED vs INCREX, 1M keys, pipeline 16", table: throughput, pipeline: 16,
			load: take("FIXED").over(million), peerLoad: increx.over(million), peers: onRedis, goal: asRedis}},
		{{name: "Latency at half load, INCR, 1M keys", table: latency, pipeline: 1, load: crowdedIncr(million, connections), goal: goal{ratio: 1}}},

		counters("1M", counter.over(million)),
		counters("1.5M", counter.over(1.5*million)),
		append(counters("10M", tenMillion),
			row{name: "Stall, snapshot of 10M keys", table: stalls, load: tenMillion, goal: goal{ratio: 0.33}},
			row{name: "Restart, 10M keys", table: restart, load: tenMillion, peers: onRedis, goal: asRedis},
			row{name: "Growth, 1M to 10M keys", table: growth, pipeline: 16, load: tenMillion, goal: goal{ratio: 1}}),
		{{name: "Growth, 50 to 10,000 connections", table: growth, pipeline: 1, load: manyConnections, goal: goal{ratio: 1}}},
		{{name: "Two cores vs one, in process", table: cores, pipeline: 16,
			seep: seepOnTwoCores, peers: []*product{seepOnOneCore}, goal: goal{ratio: 1.7}}},
		{
			{name: "Memory, sorted set of ten, 1M keys", table: memory, load: tenTimestamps, goal: asRedis},
			{name: "Memory, LEAKY of ten vs sorted set, 1M keys", table: memory, load: tenHits, peerLoad: tenTimestamps, goal: asRedis},
		},
		{
			{name: "Stall, 1M keys expire", table: stalls, load: expiring, goal: goal{ratio: 0.33}},
			{name: "Stall, 1M counters leak vs expire", table: stalls, load: leaking, peerLoad: expiring, goal: goal{ratio: 0.33}},
		},
		onClusters(
			row{name: "Cluster, idle", table: clusterIdle},
			row{name: "Cluster, INCR, pipeline 1", table: clusterThroughput, pipeline: 1},
			row{name: "Cluster, INCR, pipeline 16", table: clusterThroughput, pipeline: 16, goal: goal{ratio: 0.5}},
			row{name: "Cluster, plain port vs direct, INCR, pipeline 16", table: clusterThroughput, pipeline: 16,
				seep: seepPlain, peers: []*product{seepCluster}, goal: goal{ratio: 0.5}},
			row{name: "Cluster, failover", table: failover, goal: goal{atMost: 2}},
		),
		{{name: "Cluster, 1M keys rebalance", table: rebalance, load: manyIncr, seep: seepCluster, peers: []*product{}, goal: goal{atMost: 1}}},
	}
}

// onClusters has rows compare a cluster of Seep with one of Redis, unless they name their sides.
// redis-benchmark puts their keys under a hash tag for each slot.
func onClusters(rows ...row) batch {
	for i := range rows {
		if rows[i].load = incr.over(10); rows[i].seep == nil {
			rows[i].seep, rows[i].peers = seepCluster, []*product{redisCluster}
		}
	}
	return rows
}

// oneKey is the basic commands on a single key, with the goal for those that
// count against the peers' INCR, and that of ADD_VISITOR against Redis's SET.
func oneKey(pipeline int, counting goal, visitorToSet float64) batch {
	b := batch{
		{name: "SET", load: set},
		{name: "GET", load: get},
		{name: "INCR", load: incr, goal: counting},
		{name: "COUNT vs INCR", load: count, peerLoad: incr, goal: counting},
		{name: "ADD_VISITOR vs INCR", load: addVisitor, peerLoad: incr, goal: counting},
		{name: "ADD_VISITOR vs SET", load: addVisitor, peerLoad: set, goal: goal{ratio: visitorToSet, against: redisServer}},
		{name: "MCAPTCHA_CACHE.GET vs GET", load: getCount, peerLoad: get},
	}
	for i := range b {
		b[i].name += fmt.Sprint(", pipeline ", pipeline)
		b[i].table, b[i].pipeline = throughput, pipeline
	}
	return b
}

// counters is the memory of both kinds of counter, as many as plain has keys.
func counters(size string, plain *load) batch {
	small := goal{ratio: 0.65}
	return batch{
		{name: "Memory, INCR and EXPIRE, " + size + " keys", table: memory, load: plain, goal: small},
		{name: "Memory, COUNT vs INCR and EXPIRE, " + size + " keys", table: memory, load: count.over(plain.keys), peerLoad: plain, goal: small},
	}
}

// pick keeps the rows whose names match, and the batches that still have any.
func pick(batches []batch, names *regexp.Regexp) []batch {
	var picked []batch
	for _, b := range batches {
		b = slices.DeleteFunc(b, func(r row) bool { return !names.MatchString(r.name) })
		if len(b) > 0 {
			picked = append(picked, b)
		}
	}
	return picked
}
