package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"

	"seep/cluster"
	"seep/cluster/roster"
)

// showStatus asks the node at the address that args start with, or else the one on this machine.
func showStatus(args []string, out io.Writer) error {
	var address string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") && strings.Contains(args[0], ":") {
		address, args = args[0], args[1:]
	}
	settings, err := loadSettings(args)
	if err != nil {
		return err
	}
	options, err := nodeOptions(address, settings)
	if err != nil {
		return err
	}
	status, err := askStatus(options)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, describeCluster(status)); err != nil {
		return err
	}
	if status.State != cluster.OK && status.State != cluster.Degraded {
		return errors.New("not all slots are served")
	}
	return nil
}

func askStatus(node *redis.Options) (status cluster.Status, err error) {
	quick := *node
	quick.ReadTimeout = answerTimeout
	encoded, err := ask(&quick, "CLUSTER", "STATUS")
	if err != nil {
		return status, fmt.Errorf("%s: %w", node.Addr, nodeAdvice.explain(err, node.TLSConfig != nil))
	}
	err = json.Unmarshal([]byte(encoded), &status)
	return status, err
}

func describeCluster(s cluster.Status) string {
	if aim, waits := map[cluster.State]string{cluster.Founding: "found", cluster.Joining: "join"}[s.State]; waits {
		return fmt.Sprintf("node %v is waiting to %s the cluster:\n%s\n", s.Self, aim, s.Waiting)
	}
	address := func(id roster.ID) string {
		if i := slices.IndexFunc(s.Nodes, func(n cluster.NodeStatus) bool { return n.ID == id }); i >= 0 {
			return s.Nodes[i].Address
		}
		return "none"
	}
	text := fmt.Appendf(nil, "cluster %s is %s, as %s sees it\n", s.Cluster, s.State, address(s.Self))
	for _, problem := range s.Problems {
		text = fmt.Appendln(text, " ", problem)
	}
	text = fmt.Appendln(text, describeFormat(s))
	if s.Moving > 0 {
		text = fmt.Appendln(text, describeProgress(s))
	}
	text = append(text, "\nNODE\tADDRESS\tSTATE\tLEADS\tHOLDS\n"...)
	for _, n := range s.Nodes {
		state := cmp.Or(strings.Join(n.Conditions(), ", "), "up")
		if n.Removing {
			state += ", being removed"
		}
		text = fmt.Appendf(text, "%v\t%s\t%s\t%d\t%d\n", n.ID, n.Address, state, n.Leads, n.Replicas)
	}
	text = append(text, "\nGROUP\tSLOTS\tLEADER\tTERM\tCOMMIT\tFOLLOWERS (ENTRIES BEHIND)\n"...)
	for _, g := range s.Groups {
		var followers []string
		for _, r := range g.Replicas {
			// What a node that is down lacks says nothing of when it will have it.
			lag := strconv.FormatUint(r.Lag, 10)
			if slices.ContainsFunc(s.Nodes, func(n cluster.NodeStatus) bool { return n.ID == r.Node && !n.Up }) {
				lag = "down"
			}
			if r.Learner {
				lag += ", learner"
			}
			if r.Node != g.Leader {
				followers = append(followers, fmt.Sprintf("%s (%s)", address(r.Node), lag))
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

func describeFormat(s cluster.Status) string {
	if s.Format == 0 {
		return "this node's version reads only format 1; an upgraded node tells the cluster's format"
	}
	var holdouts []string
	for _, n := range s.Nodes {
		switch {
		case !slices.Contains(s.FormatHeldBy, n.ID):
		case n.Up:
			holdouts = append(holdouts, n.Address+" (to be upgraded)")
		default:
			holdouts = append(holdouts, n.Address+" (down)")
		}
	}
	if holdouts == nil {
		return fmt.Sprint("format ", s.Format)
	}
	return fmt.Sprintf("format %d, held back by %s", s.Format, strings.Join(holdouts, ", "))
}

func describeProgress(s cluster.Status) string {
	all := len(s.Groups) + 1 // with the roster's
	line := fmt.Sprintf("%d of %d groups are in place", all-s.Moving, all)
	for _, n := range s.Nodes {
		if !n.Up && !n.Removing {
			line += fmt.Sprintf("; %s is down", n.Address)
		}
	}
	return line
}
