package roster

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func allUp(ID) bool { return true }

func TestChangesKeepTheSpreadEven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{1, 3}, {6, 3}, {16, 1}, {16, 3}, {16, 5}, {256, 3}} {
		r := Found(founders(3), shape[0], shape[1])
		for step := range 30 {
			var next *Roster
			var err error
			newcomer := Member{ID: NewID(), Host: "new", Port: step, Announced: Announced{BusPort: step}}
			joins := len(r.Members) == 1 || len(r.Members) < 9 && random.IntN(3) > 0
			if gone := r.Members[random.IntN(len(r.Members))].ID; joins {
				next, err = r.Join(newcomer, allUp)
			} else if next, err = r.Drain(gone, allUp); err == nil {
				next = next.Without(gone)
			}
			if err == nil {
				next, err = Decode(next.Encode())
			}
			if err != nil {
				t.Fatal(err)
			}
			p := plan{next.Placement[:r.Groups()], next.Placement[r.Groups()]}
			for _, few := range []int{1, r.Replicas} {
				if counts, nodes := p.count(few); len(nodes) != len(next.Members) || counts[nodes[len(nodes)-1]]-counts[nodes[0]] > 1 {
					t.Fatalf("%v, step %d: %d nodes are among the first %d this often: %v", shape, step, len(nodes), few, counts)
				}
			}
			for g, row := range p.rows {
				needless := func(id ID) bool { return joins && id != newcomer.ID && !slices.Contains(r.Placement[g], id) }
				if len(row) != min(r.Replicas, len(p.nodes)) || slices.ContainsFunc(row, needless) {
					t.Fatalf("%v, step %d: group %d went from %v to %v", shape, step, g, r.Placement[g], row)
				}
			}
			r = next
		}
	}
}

func TestDrainRefusals(t *testing.T) {
	for _, c := range []struct {
		nodes, down int // the first node is removed, and the last ones are down
		want        string
	}{
		{1, 0, "the last node"},
		{3, 1, "without a majority, as node:7002 is down"},
		{4, 1, "could only move to node:7003"},
		{5, 2, "without a majority"},
		{5, 1, ""},
		{2, 0, ""},
	} {
		r := Found(founders(c.nodes), 16, 3)
		_, err := r.Drain(r.Members[0].ID, func(id ID) bool {
			m, _ := r.Member(id)
			return m.Port-7000 < c.nodes-c.down
		})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d nodes, %d down: got %v, want %q", c.nodes, c.down, err, c.want)
		}
	}
}
