package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"

	"seep/cluster"
)

const allowMissingFlag = "--allow-missing-groups"

// recoverCluster makes a new cluster's first directory from those that args start with.
func recoverCluster(args []string, out io.Writer) error {
	rest, allowMissing, err := cutSwitch(args, allowMissingFlag)
	if err != nil {
		return err
	}
	dirs := slices.IndexFunc(rest, func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.HasSuffix(arg, ".conf") })
	if dirs < 1 {
		return fmt.Errorf("expected the old directories, and then the new node's settings; %w", errUsage)
	}
	settings, err := loadSettings(rest[dirs:])
	if err != nil {
		return err
	}
	groups, err := cluster.Recover(settings, rest[:dirs], allowMissing)
	missing := errors.Is(err, cluster.ErrGroupsMissing)
	if err != nil && !missing {
		return err
	}
	report := log.New(out, "", 0)
	for number, g := range groups {
		source := "MISSING"
		if g.From != "" {
			source = fmt.Sprintf("from %s, up to entry %d", g.From, g.Entry)
		}
		report.Printf("group %d, slots %d-%d: %s", number, g.FirstSlot, g.LastSlot, source)
	}
	if missing {
		return fmt.Errorf("%w, so nothing was written: name more directories, or give up those keys with %s", err, allowMissingFlag)
	}
	report.Printf("%s holds a new cluster of one node; start it with the same settings, and add others with --cluster-join %s",
		settings.Dir, settings.ClusterPeers[0])
	return nil
}
