package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"seep/cluster"
	"seep/cluster/roster"
	"seep/config"
	"seep/node"
)

var errClusterUsage = errors.New("usage: seep cluster status [HOST:PORT] [FILE.conf] [--SETTING VALUE ...]")

// clusterCommand runs the subcommands that look after a cluster.
func clusterCommand(args []string, out io.Writer) error {
	if len(args) == 0 || args[0] != "status" {
		return errClusterUsage
	}
	client, err := dialNode(args[1:])
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // the reply has been read by then
	encoded, err := client.Do(context.Background(), "CLUSTER", "STATUS").Text()
	if err != nil {
		return fmt.Errorf("%s: %w", client.Options().Addr, err)
	}
	var status cluster.Status
	if err := json.Unmarshal([]byte(encoded), &status); err != nil {
		return err
	}
	if _, err := io.WriteString(out, describeCluster(status)); err != nil {
		return err
	}
	if status.State == cluster.Founding || status.State == cluster.Down {
		return errors.New("not all slots are served")
	}
	return nil
}

// dialNode returns a client for the node at the address that args start with,
// or else for the one on this machine. The settings give password and certificates.
func dialNode(args []string) (*redis.Client, error) {
	var address string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") && strings.Contains(args[0], ":") {
		address, args = args[0], args[1:]
	}
	s, _, err := config.Load(args, os.Environ())
	if err != nil {
		return nil, err
	}
	if address == "" {
		address = net.JoinHostPort(localHost(s.Bind), strconv.Itoa(s.ClientPort()))
	}
	secure, err := node.ClusterTLS(s)
	if err != nil {
		return nil, err
	}
	logging.Disable()
	return redis.NewClient(&redis.Options{Addr: address, Password: s.RequirePass, TLSConfig: secure, MaxRetries: -1, DialerRetries: 1}), nil
}

func describeCluster(s cluster.Status) string {
	if s.State == cluster.Founding {
		return fmt.Sprintf("node %v is waiting to found the cluster:\n%s\n", s.Self, s.Waiting)
	}
	address := func(id roster.ID) string {
		if i := slices.IndexFunc(s.Nodes, func(n cluster.NodeStatus) bool { return n.ID == id }); i >= 0 {
			return s.Nodes[i].Address
		}
		return "none"
	}
	text := fmt.Appendf(nil, "cluster %s is %s, as %s sees it\n\nNODE\tADDRESS\tSTATE\tLEADS\tHOLDS\n", s.Cluster, s.State, address(s.Self))
	for _, n := range s.Nodes {
		state := "up"
		if n.Leaving {
			state = "leaving"
		} else if !n.Up {
			state = "down"
		}
		text = fmt.Appendf(text, "%v\t%s\t%s\t%d\t%d\n", n.ID, n.Address, state, n.Leads, n.Replicas)
	}
	text = append(text, "\nGROUP\tSLOTS\tLEADER\tTERM\tCOMMIT\tFOLLOWERS (ENTRIES BEHIND)\n"...)
	for _, g := range s.Groups {
		var followers []string
		for _, r := range g.Replicas {
			if r.Learner {
				followers = append(followers, fmt.Sprintf("%s (%d, learner)", address(r.Node), r.Lag))
			} else if r.Node != g.Leader {
				followers = append(followers, fmt.Sprintf("%s (%d)", address(r.Node), r.Lag))
			}
		}
		slices.Sort(followers)
		text = fmt.Appendf(text, "%d\t%d-%d\t%s\t%d\t%d\t%s\n", g.Number, g.FirstSlot, g.LastSlot, address(g.Leader), g.Term, g.Commit, strings.Join(followers, "  "))
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = table.Write(text) // a Builder never fails
	_ = table.Flush()
	return aligned.String()
}
