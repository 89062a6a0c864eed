package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/cluster"
	"seep/cluster/roster"
)

const (
	progressInterval = 200 * time.Millisecond
	// maxSilence is how long a removal is watched while no node answers.
	maxSilence = 30 * time.Second
)

// removeNode takes the node at the address that args start with out of its
// cluster, and returns once every group is where it should be.
func removeNode(args []string, out io.Writer) error {
	var via string
	args, err := cutOptions(args, map[string]*string{"--via": &via})
	if err != nil {
		return err
	}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return fmt.Errorf("expected the address of the node; %w", errUsage)
	}
	address := args[0]
	if err := checkAddress(address); err != nil {
		return err
	}
	settings, err := loadSettings(args[1:])
	if err != nil {
		return err
	}
	seed, err := nodeOptions(cmp.Or(via, address), settings)
	if err != nil {
		return err
	}
	before, err := askStatus(seed)
	if err == nil && len(before.Nodes) == 0 {
		err = fmt.Errorf("%s is not a member of a cluster", seed.Addr)
	}
	if err != nil && via == "" {
		return fmt.Errorf("%w; if the node is gone, name another with --via HOST:PORT", err)
	} else if err != nil {
		return err
	}
	var others []string
	var id roster.ID
	for _, n := range before.Nodes {
		if n.Address == address {
			id = n.ID
		} else {
			others = append(others, n.Address)
		}
	}
	if id == 0 {
		return fmt.Errorf("no member has the address %s; they are %s", address, strings.Join(others, ", "))
	}
	if _, err := ask(seed, "CLUSTER", "REMOVE", id.String()); err != nil {
		return fmt.Errorf("cannot remove %s: %w", address, err)
	}
	progress := log.New(out, "", 0)
	progress.Printf("removing node %v at %s; the cluster goes on with it if this command is interrupted", id, address)
	after, err := watchRemoval(*seed, append([]string{seed.Addr}, others...), before, id, progress)
	if err != nil {
		return err
	}
	progress.Printf("%s is removed, and every group has its replicas", address)
	if len(after.Nodes) < after.Replicas {
		progress.Printf("warning: each group has %d of the %d replicas that cluster-replicas asks for; add a node", len(after.Nodes), after.Replicas)
	}
	return nil
}

// watchRemoval prints each change in the progress of a removal. It keeps to one
// node for as long as that answers.
func watchRemoval(node redis.Options, addresses []string, before cluster.Status, id roster.ID, progress *log.Logger) (cluster.Status, error) {
	var printed string
	for turn, heard := 0, time.Now(); time.Since(heard) < maxSilence; time.Sleep(progressInterval) {
		node.Addr = addresses[turn%len(addresses)]
		s, err := askStatus(&node)
		if err != nil || s.Cluster != before.Cluster || s.Version < before.Version {
			turn++
			continue
		}
		heard = time.Now()
		i := slices.IndexFunc(s.Nodes, func(n cluster.NodeStatus) bool { return n.ID == id })
		if i < 0 && s.Moving == 0 {
			return s, nil
		}
		if s.State == cluster.Down {
			turn++ // this node may be the one that is cut off
		}
		if line := describeProgress(s); line != printed && (i < 0 || s.Nodes[i].Removing) {
			progress.Print(line)
			printed = line
		}
	}
	return cluster.Status{}, errors.New("no node answers; the removal goes on once they do, as seep cluster status will show")
}
