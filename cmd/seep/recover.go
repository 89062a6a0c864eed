package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"seep/cluster"
	"seep/config"
)

const allowMissingFlag = "--allow-missing-groups"

// recoverCluster makes a new cluster's first directory from those that args start with.
func recoverCluster(args []string, out io.Writer) error {
	rest := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == allowMissingFlag })
	dirs := slices.IndexFunc(rest, func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.HasSuffix(arg, ".conf") })
	if dirs < 1 {
		return errClusterUsage
	}
	settings, _, err := config.Load(rest[dirs:], os.Environ())
	if err != nil {
		return err
	}
	groups, err := cluster.Recover(settings, rest[:dirs], len(rest) < len(args))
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
