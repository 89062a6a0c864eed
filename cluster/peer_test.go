package cluster

import (
	"testing"

	"seep/cluster/roster"
)

// The follower has no link to its leader, as when that has been killed and its last frames are still on their way.
func TestLeaderThatIsDownAlreadyIsForgottenWhenItFallsSilent(t *testing.T) {
	t.Parallel()
	f := startFollower(t, nil)
	leader := func() (id roster.ID) {
		f.ask(func() { id = f.group(0).leader })
		return id
	}
	f.send(func() bool { return leader() == leaderID }, entryFrame())
	f.await(func() bool { return leader() == 0 }) // Raft's own timer would take longer than this waits
}
