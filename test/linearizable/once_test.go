package linearizable

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/test/clustertest"
)

// lenientTimeout leaves a loaded machine time for an election before requests are refused.
const lenientTimeout = 700 * time.Millisecond

// ofOneNode returns the faults after which the other nodes are a majority that is in touch.
func ofOneNode() []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return !slices.Contains([]string{"isolate", "kill -9", "SIGTERM", "SIGSTOP"}, f.name)
	})
}

// spareOneNode has faults befall all nodes but the first, to whose plain port the
// clients stick. It returns the keys whose histories are not linearizable. Every
// request has to be answered. The program may be "" for this build.
func spareOneNode(t *testing.T, program string, count int) (illegal []string) {
	c := clustertest.New(t, 3, "--cluster-groups", "6", "--cluster-election-timeout", fmt.Sprint(lenientTimeout.Milliseconds()))
	for _, n := range c.Nodes {
		n.Program = program
	}
	c.Start()
	own := redis.NewClient(&redis.Options{
		Addr: c.Nodes[0].Plain, Protocol: 2, DisableIdentity: true, PoolSize: clients, MaxRetries: -1, ReadTimeout: clustertest.Patience,
	})
	t.Cleanup(func() { _ = own.Close() })
	w := &workload{t: t, began: time.Now(), nodes: []*redis.Client{own}}
	o := &ordeal{workload: w, cluster: c, stop: w.start(*seed)}
	random, among := rand.New(rand.NewPCG(*seed, 0)), ofOneNode()
	for o.faults < count {
		w.progress()
		end := among[o.faults%len(among)].begin(c, c.Nodes[1+random.IntN(2)], nil)
		time.Sleep(lenientTimeout + time.Duration(random.Int64N(int64(lenientTimeout))))
		end()
		c.Settle()
		o.faults++
		w.era.Add(1)
	}
	illegal = o.judge()
	if errors := own.Info(t.Context(), "errorstats").Val(); int(w.answered.Load()) < len(w.history) || refusals.MatchString(errors) {
		t.Errorf("%d outcomes are unknown, and the clients' node has counted\n%s", len(w.history)-int(w.answered.Load()), errors)
	}
	return illegal
}

var refusals = regexp.MustCompile("UNCERTAIN|CLUSTERDOWN|TRYAGAIN")

func TestShortExactlyOnce(t *testing.T) {
	if illegal := spareOneNode(t, "", len(ofOneNode())); illegal != nil {
		t.Errorf("not linearizable: %q", illegal)
	}
}
