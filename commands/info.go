package commands

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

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

func serverInfo(c *Call, t *infoText) error {
	e := c.session.engine
	wall, _ := e.Clock.Read()
	uptime := e.Clock.Steady() - e.started
	t.field("redis_version", redisVersion)
	t.field("seep_version", e.Version)
	t.field("redis_mode", c.session.mode())
	t.field("os", runtime.GOOS+" "+runtime.GOARCH)
	t.field("arch_bits", strconv.IntSize)
	t.field("go_version", runtime.Version())
	t.field("process_id", os.Getpid())
	t.field("run_id", e.runID)
	port := e.Settings.Current().Port
	if c.session.plain != nil {
		port = e.Settings.Current().ClusterPlainPort
	}
	t.field("tcp_port", port)
	t.field("server_time_usec", wall/int64(time.Microsecond))
	t.field("uptime_in_seconds", int64(uptime/time.Second))
	t.field("uptime_in_days", int64(uptime/(24*time.Hour)))
	t.field("config_file", e.Settings.Current().File)
	return nil
}

func clientsInfo(c *Call, t *infoText) error {
	t.field("connected_clients", t.stats.Clients)
	t.field("maxclients", c.session.engine.Settings.Current().MaxClients)
	t.field("blocked_clients", 0)
	return nil
}

func memoryInfo(c *Call, t *infoText) error {
	e := c.session.engine
	if err := t.measure(c); err != nil {
		return err
	}
	t.size("used_memory", e.Memory.Used())
	if memory, err := (&process.Process{Pid: int32(os.Getpid())}).MemoryInfo(); err == nil {
		t.size("used_memory_rss", int64(memory.RSS))
	}
	t.field("mem_clients_normal", e.Buffers.Load())
	scripts := e.scripts.Stats()
	t.size("used_memory_scripts", int64(scripts.Bytes))
	t.field("number_of_cached_scripts", scripts.Scripts)
	t.size("maxmemory", t.stats.MaxMemory)
	t.field("maxmemory_policy", e.Settings.Current().MaxMemoryPolicy)
	return nil
}

func statsInfo(c *Call, t *infoText) error {
	var errorReplies int64
	for _, code := range t.stats.Errors {
		errorReplies += code.Count
	}
	t.field("total_connections_received", t.stats.Connections)
	t.field("total_commands_processed", sumOfCalls(t.stats.Commands))
	t.field("instantaneous_ops_per_sec", int64(math.Round(t.stats.Rates.Commands)))
	t.field("total_net_input_bytes", t.stats.BytesIn)
	t.field("total_net_output_bytes", t.stats.BytesOut)
	t.field("instantaneous_input_kbps", fmt.Sprintf("%.2f", t.stats.Rates.BytesIn/1024))
	t.field("instantaneous_output_kbps", fmt.Sprintf("%.2f", t.stats.Rates.BytesOut/1024))
	t.field("rejected_connections", t.stats.RejectedClients)
	t.field("expired_keys", t.stats.ExpiredKeys)
	t.field("evicted_keys", t.stats.EvictedKeys)
	t.field("evicted_scripts", c.session.engine.scripts.Stats().Evicted)
	t.field("keyspace_hits", t.stats.KeyHits)
	t.field("keyspace_misses", t.stats.KeyMisses)
	t.field("total_error_replies", errorReplies)
	return nil
}

func commandStatsInfo(_ *Call, t *infoText) error {
	for _, cmd := range t.stats.Commands {
		if cmd.Calls+cmd.Rejected > 0 {
			perCall := float64(cmd.Time) / float64(time.Microsecond) / float64(max(cmd.Calls, 1))
			t.field("cmdstat_"+cmd.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				cmd.Calls, cmd.Time.Microseconds(), perCall, cmd.Rejected, cmd.Failed))
		}
	}
	return nil
}

func errorStatsInfo(_ *Call, t *infoText) error {
	for _, code := range t.stats.Errors {
		if code.Count > 0 {
			t.field("errorstat_"+code.Code, "count="+strconv.FormatInt(code.Count, 10))
		}
	}
	return nil
}

func replicationInfo(_ *Call, t *infoText) error {
	t.field("role", "master")
	t.field("connected_slaves", 0)
	return nil
}

func cpuInfo(_ *Call, t *infoText) error {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return fmt.Errorf("ERR read the CPU time: %w", err)
	}
	t.field("used_cpu_sys", fmt.Sprintf("%d.%06d", usage.Stime.Sec, usage.Stime.Usec))
	t.field("used_cpu_user", fmt.Sprintf("%d.%06d", usage.Utime.Sec, usage.Utime.Usec))
	return nil
}

func modulesInfo(c *Call, t *infoText) error {
	for _, name := range c.session.engine.table.modules() {
		t.field("module", "name="+name+",ver=1")
	}
	return nil
}

func clusterInfo(c *Call, t *infoText) error {
	enabled := 0
	if c.session.seesCluster() {
		enabled = 1
	}
	t.field("cluster_enabled", enabled)
	return nil
}

// measure visits the shards, if they can be had. That fills in the sizes of the
// databases, and brings the count of memory up to date.
func (t *infoText) measure(c *Call) error {
	switch e := c.session.engine; {
	case t.sizes != nil:
		return nil
	case e.Persistence.Status().Unlogged:
		return nil // the counts would fail the whole reply, just when it is needed
	case e.groups > 0 && c.session.depth > 0:
		return nil // a transaction holds only one of the node's stores
	}
	sizes := make([]store.Size, store.Databases)
	for shard := range store.Shards {
		err := c.peekShard(shard, func() {
			c.Tx.ReportMemory(shard)
			for db := range sizes {
				c.Tx.AddSize(&sizes[db], shard, db)
			}
		})
		if err != nil {
			return err
		}
	}
	t.sizes = sizes
	return nil
}

func pocketsInfo(c *Call, t *infoText) error {
	if err := t.measure(c); t.sizes == nil {
		return err
	}
	hits, pockets := int64(0), 0
	for _, size := range t.sizes {
		hits, pockets = hits+size.PendingHits, pockets+size.Pockets
	}
	t.field("pending_hits", hits)
	t.field("pockets", pockets)
	return nil
}

func keyspaceInfo(c *Call, t *infoText) error {
	if err := t.measure(c); t.sizes == nil {
		return err
	}
	c.session.plain.addSizes(t.sizes)
	for db, size := range t.sizes {
		if size.Keys > 0 {
			// Parsers expect avg_ttl. As in Redis, 0 says that there is no estimate.
			t.field("db"+strconv.Itoa(db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", size.Keys, size.Expiring))
		}
	}
	return nil
}
