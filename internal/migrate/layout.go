package migrate

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"

	"seep/internal/slot"
)

// layout says which primary serves which slots. Its spans are in order, and
// leave no gap. It is never modified.
type layout []span

type span struct {
	last    int
	address string
}

func (l layout) owner(name string) string {
	i, _ := slices.BinarySearchFunc(l, slot.Of([]byte(name)), func(s span, n int) int { return s.last - n })
	return l[i].address
}

func (l layout) primaries() (addresses []string) {
	for _, s := range l {
		addresses = append(addresses, s.address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (s *servers) layout() layout {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spans
}

// loadLayout takes a cluster's layout from the first of its nodes that answers.
func (s *servers) loadLayout(ctx context.Context) (err error) {
	if !s.clustered {
		return nil
	}
	for _, address := range append([]string{s.seed.Addr}, s.layout().primaries()...) {
		var spans layout
		if spans, err = s.askLayout(ctx, address); err == nil {
			s.mu.Lock()
			s.spans = spans
			s.mu.Unlock()
			return nil
		}
		err = s.failed(address, err)
	}
	return err
}

func (s *servers) askLayout(ctx context.Context, address string) (spans layout, err error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	ranges, err := s.client(endpoint{address: address}).ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6 has no CLUSTER SHARDS
	if err != nil {
		return nil, err
	}
	slices.SortFunc(ranges, func(a, b redis.ClusterSlot) int { return cmp.Compare(a.Start, b.Start) })
	next := 0
	for _, r := range ranges {
		if r.Start != next || len(r.Nodes) == 0 {
			break
		}
		primary := r.Nodes[0].Addr
		if host, port, _ := net.SplitHostPort(primary); host == "" { // which means the host that was asked
			host, _, _ = net.SplitHostPort(address)
			primary = net.JoinHostPort(host, port)
		}
		spans, next = append(spans, span{r.End, primary}), r.End+1
	}
	if next != slot.Count {
		return nil, fmt.Errorf("no node of its cluster serves slot %d", next)
	}
	return spans, nil
}
