package commands

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seep/store"
)

// infoSections are the parts of INFO, in order.
var infoSections = []struct {
	title string
	write func(*Call, *infoText) error
}{
	{"Server", serverInfo},
	{"Clients", clientsInfo},
	{"Memory", memoryInfo},
	{"Persistence", persistenceInfo},
	{"Stats", statsInfo},
	{"Pockets", pocketsInfo},
	{"Replication", replicationInfo},
	{"CPU", cpuInfo},
	{"Modules", modulesInfo},
	{"Commandstats", commandStatsInfo},
	{"Errorstats", errorStatsInfo},
	{"Cluster", clusterInfo},
	{"Keyspace", keyspaceInfo},
}

// infoText is the reply to INFO, and the figures that it is made from.
type infoText struct {
	strings.Builder
	stats Stats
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

func info(c *Call) error {
	asked := func(word string) bool {
		return slices.ContainsFunc(c.Args, func(arg []byte) bool { return is(arg, word) })
	}
	all, usual := asked("all") || asked("everything"), len(c.Args) == 0 || asked("default")
	c.session.fold()
	text := infoText{stats: c.session.engine.counts()}
	for _, section := range infoSections {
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
func (t *infoText) measure(c *Call) error {
	switch e := c.session.engine; {
	case t.sizes != nil, e.Loading():
		return nil
	case c.session.depth == 0:
		// INFO has to tell of a disk that is in trouble, so its reply does not wait for the log.
		t.sizes, _ = UnlessStalled(e, e.sizes)
		return nil
	case e.groups > 0:
		return nil // a transaction holds only one of the node's stores
	}
	sizes := make([]store.Size, store.Databases)
	for shard := range store.Shards {
		if err := c.peekShard(shard, func() { addShard(sizes, c.Tx, shard) }); err != nil {
			return err
		}
	}
	t.sizes = sizes
	return nil
}
