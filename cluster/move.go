package cluster

import (
	"math"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/roster"
)

// A group moves because its leader compares the roster's placement with Raft's
// configuration at every tick, and takes one step from the second toward the
// first. Nothing else records a move, so whoever leads next goes on with it,
// or undoes it if the roster has changed.

// configStable reports whether a leader's last change of members is behind it: an
// entry made after it was applied is committed too. A majority then has on disk
// that the change is committed, so no later election goes by the members before it.
func (g *group) configStable() bool { return g.store != nil && g.applied >= g.stableAt }

// awaitStableConfig has the group wait for an entry that is yet to be made.
func (g *group) awaitStableConfig() {
	last, _ := g.log.LastIndex()
	g.stableAt = last + 1
}

// move takes the next step, if one is due and safe. A group gains all of its
// new voters before it loses an old one.
func (g *group) move() {
	c := g.cluster
	if !g.configStable() || c.leaving {
		return
	}
	wanted := c.roster.Placement[g.number]
	for _, learner := range g.members.GetLearners() {
		switch id := roster.ID(learner); {
		case !slices.Contains(wanted, id):
			g.changeMembers(pb.ConfChangeRemoveNode, id, "dropping a learner")
			return
		case c.peers[id].welcomes(g.number) && g.keepsUp(id):
			g.changeMembers(pb.ConfChangeAddNode, id, "promoting a learner")
			return
		}
	}
	for _, id := range wanted {
		if c.isUp(id) && !g.votes(id) && !g.learns(id) {
			g.changeMembers(pb.ConfChangeAddLearnerNode, id, "adding a learner")
			return
		}
	}
	if slices.ContainsFunc(wanted, func(id roster.ID) bool { return !g.votes(id) }) {
		return
	}
	// A leader that is not wanted hands over, and is dropped by the next.
	voters := g.succession()
	for _, id := range voters[len(wanted):] {
		if id != c.id && g.canSpare(id, voters) {
			g.changeMembers(pb.ConfChangeRemoveNode, id, "dropping a voter")
			return
		}
	}
}

// canSpare reports whether a majority of the voters besides one is keeping up.
func (g *group) canSpare(spared roster.ID, voters []roster.ID) bool {
	fit := 0
	for _, id := range voters {
		if id != spared && g.cluster.isUp(id) && g.keepsUp(id) {
			fit++
		}
	}
	return 2*fit > len(voters)-1
}

func (g *group) changeMembers(kind pb.ConfChangeType, id roster.ID, what string) {
	change := &pb.ConfChangeV2{Changes: []*pb.ConfChangeSingle{{Type: &kind, NodeId: new(uint64(id))}}}
	if g.raft.ProposeConfChange(change) == nil {
		g.logger().Info(what, "node", id)
		g.stableAt = math.MaxUint64 // until it is applied
	}
}

func (g *group) votes(id roster.ID) bool { return slices.Contains(g.members.GetVoters(), uint64(id)) }

func (g *group) learns(id roster.ID) bool {
	return slices.Contains(g.members.GetLearners(), uint64(id))
}

// succession returns the voters in the order in which they should lead. Those that
// the group is moving away from come last.
func (g *group) succession() []roster.ID {
	order := slices.DeleteFunc(slices.Clone(g.cluster.roster.Placement[g.number]), func(id roster.ID) bool { return !g.votes(id) })
	for _, voter := range g.members.GetVoters() {
		if id := roster.ID(voter); !slices.Contains(order, id) {
			order = append(order, id)
		}
	}
	return order
}

// teaches reports whether a leader has a learner that is up.
func (g *group) teaches() bool {
	return g.leads() && slices.ContainsFunc(g.members.GetLearners(), func(id uint64) bool { return g.cluster.isUp(roster.ID(id)) })
}

// predatesMembers reports whether the base is from before the last change of
// members. Raft takes a snapshot only if that names the node that gets it.
func (g *group) predatesMembers() bool { return g.log.BaseIndex() < g.lastConfig }
