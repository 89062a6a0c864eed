package roster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Join returns the next roster, in which a new member has a fair share of the
// groups. Nodes that are not up are given nothing that they do not have.
func (r *Roster) Join(m Member, up func(ID) bool) (*Roster, error) {
	for _, other := range r.Members {
		if other.Address() == m.Address() || other.Bus() == m.Bus() {
			return nil, fmt.Errorf("node %v still has its address: first run seep cluster remove %s --via ANOTHER_NODE", other.ID, other.Address())
		}
	}
	next := r.Next()
	next.Members = append(next.Members, m)
	next.Placement[r.Groups()] = append(next.Placement[r.Groups()], m.ID)
	next.spread(func(id ID) bool { return id == m.ID || up(id) })
	return next, nil
}

// Drain returns the next roster, in which a member is being removed and holds
// nothing. It refuses if the nodes that are up could not carry that through.
func (r *Roster) Drain(id ID, up func(ID) bool) (*Roster, error) {
	next := r.Next()
	for i := range next.Members {
		if m := &next.Members[i]; m.ID == id {
			m.Removing = true
		}
	}
	for g, row := range next.Placement {
		next.Placement[g] = slices.DeleteFunc(row, func(held ID) bool { return held == id })
	}
	if len(next.Placement[r.Groups()]) == 0 {
		return nil, errors.New("it is the last node, and its keys would have nowhere to go")
	}
	next.spread(up)
	for g, row := range slices.Backward(next.Placement) {
		down := slices.DeleteFunc(slices.Clone(row), up)
		for _, id := range down {
			m, _ := r.Member(id)
			if 2*len(down) >= len(row) {
				return nil, fmt.Errorf("%s would be left without a majority, as %s is down: start or remove that node first", r.Name(g), m.Address())
			}
			if !slices.Contains(r.Placement[g], id) {
				return nil, fmt.Errorf("%s could only move to %s, which is down: start or remove that node first, or add one", r.Name(g), m.Address())
			}
		}
	}
	return next, nil
}

// Without returns the next roster, which lacks a member that has been drained.
func (r *Roster) Without(id ID) *Roster {
	next := r.Next()
	next.Members = slices.DeleteFunc(next.Members, func(m Member) bool { return m.ID == id })
	return next
}

// Name returns what messages call a group.
func (r *Roster) Name(group int) string {
	if group == r.Groups() {
		return "the roster's group"
	}
	return fmt.Sprint("group ", group)
}

// spread evens out replicas and leaders over the nodes that stay, which are
// those that keep the roster. It moves no replica that it need not.
func (r *Roster) spread(up func(ID) bool) {
	p := plan{rows: r.Placement[:r.Groups()], nodes: r.Placement[r.Groups()]}
	p.fill(min(r.Replicas, len(p.nodes)), up)
	for p.moveReplica(up) {
	}
	for p.moveLead() {
	}
	p.orderSeconds()
}

// plan is a placement that is being changed.
type plan struct {
	rows  [][]ID
	nodes []ID
}

// count returns how often each node is among the first few of a row, and the
// nodes in ascending order of that.
func (p plan) count(few int) (counts map[ID]int, nodes []ID) {
	counts, nodes = make(map[ID]int), slices.Clone(p.nodes)
	for _, row := range p.rows {
		for _, id := range row[:min(few, len(row))] {
			counts[id]++
		}
	}
	slices.SortStableFunc(nodes, func(a, b ID) int { return counts[a] - counts[b] })
	return counts, nodes
}

// fill gives each group its number of replicas, on the nodes that hold least.
func (p plan) fill(replicas int, up func(ID) bool) {
	for g := range p.rows {
		for len(p.rows[g]) < replicas {
			_, free := p.count(replicas)
			free = slices.DeleteFunc(free, func(id ID) bool { return slices.Contains(p.rows[g], id) })
			p.rows[g] = append(p.rows[g], free[max(slices.IndexFunc(free, up), 0)])
		}
	}
}

// moveReplica moves one from the node that holds most to the one that holds
// least, and reports whether that was called for.
func (p plan) moveReplica(up func(ID) bool) bool {
	held, nodes := p.count(len(p.nodes))
	to, from := nodes[max(slices.IndexFunc(nodes, up), 0)], nodes[len(nodes)-1]
	if held[from]-held[to] < 2 {
		return false
	}
	// As one holds more, it has a group that the other lacks.
	row := p.rows[slices.IndexFunc(p.rows, func(row []ID) bool { return slices.Contains(row, from) && !slices.Contains(row, to) })]
	row[slices.Index(row, from)] = to
	return true
}

// moveLead has a node lead one group less, and one that leads at least two less
// than it one more. Nodes in between may each take one and give one.
func (p plan) moveLead() bool {
	leads, nodes := p.count(1)
	var pass func(from ID, atMost int, seen map[ID]bool) bool
	pass = func(from ID, atMost int, seen map[ID]bool) bool {
		seen[from] = true
		for _, row := range p.rows {
			for i, to := range row {
				if row[0] == from && !seen[to] && (leads[to] <= atMost || pass(to, atMost, seen)) {
					row[0], row[i] = to, from
					return true
				}
			}
		}
		return false
	}
	return slices.ContainsFunc(nodes, func(from ID) bool { return pass(from, leads[from]-2, map[ID]bool{}) })
}

// orderSeconds has the groups of each leader fall to different nodes if it fails.
func (p plan) orderSeconds() {
	seconds := make(map[[2]ID]int)
	for _, row := range p.rows {
		if first, others := row[0], row[1:]; len(others) > 0 {
			slices.SortStableFunc(others, func(a, b ID) int { return cmp.Compare(seconds[[2]ID{first, a}], seconds[[2]ID{first, b}]) })
			seconds[[2]ID{first, others[0]}]++
		}
	}
}
