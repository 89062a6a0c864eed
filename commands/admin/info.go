package admin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seep/commands/exec"
	"seep/commands/parse"
	"seep/internal/stats"
	"seep/store"
)

// infoSection is a part of INFO.
type infoSection struct {
	title string
	write func(*exec.Call, *infoText) error
}

func (n *Node) infoSections() []infoSection {
	return []infoSection{
		{"Server", n.serverInfo},
		{"Clients", n.clientsInfo},
		{"Memory", n.memoryInfo},
		{"Persistence", n.persistenceInfo},
		{"Stats", n.statsInfo},
		{"Pockets", n.pocketsInfo},
		{"Replication", replicationInfo},
		{"CPU", cpuInfo},
		{"Modules", n.modulesInfo},
		{"Commandstats", commandStatsInfo},
		{"Errorstats", errorStatsInfo},
		{"Cluster", clusterInfo},
		{"Keyspace", n.keyspaceInfo},
	}
}

// infoText is the reply to INFO, and the figures that it is made from.
type infoText struct {
	strings.Builder
	stats stats.Stats
	sizes []store.Size // by database, once they have been asked for
}

var lineEnds = strings.NewReplacer("\r", " ", "\n", " ")

func (t *infoText) field(name string, value any) {
	t.WriteString(name + ":" + lineEnds.Replace(fmt.Sprint(value)) + "\r\n")
}

func (t *infoText) flag(name string, set bool) {
	if set {
		t.field(name, 1)
	} else {
		t.field(name, 0)
	}
}

// size writes a number of bytes twice: as it is, and for people.
func (t *infoText) size(name string, bytes int64) {
	t.field(name, bytes)
	human := strconv.FormatInt(bytes, 10) + "B"
	for scaled, units := float64(bytes)/1024, "KMGTPE"; scaled >= 1; scaled, units = scaled/1024, units[1:] {
		human = fmt.Sprintf("%.2f%c", scaled, units[0])
	}
	t.field(name+"_human", human)
}

func (n *Node) info(c *exec.Call) error {
	asked := func(word string) bool {
		return slices.ContainsFunc(c.Args, func(arg []byte) bool { return parse.Is(arg, word) })
	}
	all, usual := asked("all") || asked("everything"), len(c.Args) == 0 || asked("default")
	c.FlushStats()
	text := infoText{stats: n.counts()}
	for _, section := range n.infoSections() {
		// As in Redis, the longest section has to be asked for.
		if name := strings.ToLower(section.title); !all && !asked(name) && (!usual || name == "commandstats") {
			continue
		}
		if text.Len() > 0 {
			text.WriteString("\r\n")
		}
		text.WriteString("# " + section.title + "\r\n")
		if err := section.write(c, &text); err != nil {
			return err
		}
	}
	return c.Reply.Text(text.String())
}

// measure visits the shards, if they can be had. That fills in the sizes of the
// databases, and brings the count of memory up to date.
func (n *Node) measure(c *exec.Call, t *infoText) error {
	switch {
	case t.sizes != nil, n.Loading():
		return nil
	case !c.Nested():
		// INFO has to tell of a disk that is in trouble, so its reply does not wait for the log.
		t.sizes, _ = UnlessStalled(n, n.sizes)
		return nil
	case c.Routing() != exec.Lone:
		return nil // a transaction holds only one of the node's stores
	}
	sizes := make([]store.Size, store.Databases)
	for shard := range store.Shards {
		if err := c.InShard(shard, func() { addShard(sizes, c.Tx, shard) }); err != nil {
			return err
		}
	}
	t.sizes = sizes
	return nil
}
