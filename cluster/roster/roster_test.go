package roster

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"seep/internal/slot"
)

func founders(n int) (members []Member) {
	for i := range n {
		members = append(members, Member{ID: NewID(), Host: "node", Port: 7000 + i})
	}
	return members
}

func TestFoundSpreadsEvenly(t *testing.T) {
	for nodes := 1; nodes <= 9; nodes++ {
		for _, groups := range []int{1, 3, 16, 100, 256} {
			members := founders(nodes)
			r := Found(members, groups, 3)
			leads, holds, next := map[ID]int{}, map[ID]int{}, 0
			for _, m := range members {
				leads[m.ID], holds[m.ID] = 0, 0
			}
			for g, row := range r.Placement[:groups] {
				first, last := r.Slots(g)
				if first != next || last < first || len(row) != min(nodes, 3) {
					t.Fatalf("%d nodes: group %d of %d has slots %d-%d on %v", nodes, g, groups, first, last, row)
				}
				next = last + 1
				leads[row[0]]++
				for _, id := range row {
					holds[id]++
				}
			}
			spread := func(counts map[ID]int) int {
				values := slices.Collect(maps.Values(counts))
				return slices.Max(values) - slices.Min(values)
			}
			if next != slot.Count || spread(leads) > 1 || spread(holds) > 2 {
				t.Errorf("%d nodes, %d groups: %d slots, leading %v, holding %v", nodes, groups, next, leads, holds)
			}
			slices.Reverse(members)
			if again, err := Decode(Found(members, groups, 3).Encode()); err != nil || !reflect.DeepEqual(again, r) {
				t.Errorf("%d nodes, %d groups: another founder got %v, %v", nodes, groups, again, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Found(founders(3), 2, 3).Encode())
	f.Add([]byte(`{"Placement":[["01"],["01"]]}`))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		r, err := Decode(encoded)
		if err != nil {
			return
		}
		for g := range r.Groups() {
			first, last := r.Slots(g)
			if _, ok := r.Member(r.Placement[g][0]); !ok || first > last || last >= slot.Count {
				t.Fatalf("group %d has slots %d-%d on %v", g, first, last, r.Placement[g])
			}
		}
	})
}
